{{/* The preset's name, if it applies. A watch that is turned off still counts as named, so that turning it off never records more. */}}
{{- define "watchpost.preset" -}}
{{- if ternary (not .Values.watches) .Values.preset (eq (toString .Values.preset) "auto") -}}
recommended
{{- end -}}
{{- end -}}

{{/* As JSON, from a section and the preset's names in it. An item that is turned off is null if the preset has it, and otherwise gone. */}}
{{- define "watchpost.section" -}}
{{- $result := dict -}}
{{- range $name, $item := first . | default dict -}}
{{- if kindIs "map" $item -}}
{{- $_ := set $result $name $item -}}
{{- else if has $name (last $) -}}
{{- $_ := set $result $name nil -}}
{{- end -}}
{{- end -}}
{{- toJson $result -}}
{{- end -}}

{{/* As JSON: the cluster's preset, watches, alerts and webhooks, as the config file has them. */}}
{{- define "watchpost.sections" -}}
{{- $result := dict -}}
{{- $preset := dict "watches" dict "alerts" list -}}
{{- with include "watchpost.preset" . -}}
{{- $_ := set $result "preset" . -}}
{{- $preset = $.Files.Get "files/preset.yaml" | fromYaml -}}
{{- end -}}

{{- $watches := include "watchpost.section" (list .Values.watches (keys $preset.watches)) | fromJson -}}
{{- range $name, $watch := $preset.watches -}}
{{- if not (hasKey $watches $name) }}{{ $_ := set $watches $name $watch }}{{ end -}}
{{- end -}}
{{- range $watch := values $watches | compact -}}
{{- with $watch.namespaces -}}
{{- $namespaces := list -}}
{{- range . }}{{ $namespaces = append $namespaces (include "watchpost.text" .) }}{{ end -}}
{{- $_ := set $watch "namespaces" $namespaces -}}
{{- end -}}
{{- if eq (trim $watch.resource) "*" -}}
{{- range include "watchpost.excludedGroups" $ | fromJsonArray -}}
{{- $_ := set $watch "exclude" (append ($watch.exclude | default list) (print "*." .) | uniq) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- $webhooks := deepCopy (.Values.webhooks | default dict) -}}
{{- $slack := .Values.slack | default dict -}}
{{- if $slack.enabled -}}
{{- $own := dig "slack" dict $webhooks -}}
{{- range $field, $value := dict "url" (printf "${%s}" $slack.urlKey) "format" "slack" "alerts" (list "*") "health" true -}}
{{- if and (kindIs "map" $own) (not (hasKey $own $field)) }}{{ $_ := set $own $field $value }}{{ end -}}
{{- end -}}
{{- $_ := set $webhooks "slack" $own -}}
{{- end -}}

{{- $_ := set $result "watches" $watches -}}
{{- $_ := set $result "alerts" (include "watchpost.section" (list .Values.alerts $preset.alerts) | fromJson) -}}
{{- $_ := set $result "webhooks" (include "watchpost.section" (list $webhooks list) | fromJson) -}}
{{- toJson $result -}}
{{- end -}}
