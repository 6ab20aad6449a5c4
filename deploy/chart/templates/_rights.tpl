{{/* As JSON: the cluster's API groups, less the core. Without a cluster, Helm knows all built-in ones but that of APIServices. */}}
{{- define "watchpost.groups" -}}
{{- $groups := dict "apiregistration.k8s.io" true -}}
{{- range .Capabilities.APIVersions -}}
{{- $_ := set $groups (splitList "/" . | first) true -}}
{{- end -}}
{{- omit $groups "v1" | keys | sortAlpha | toJson -}}
{{- end -}}

{{/* As JSON: the groups to which a watch of "*" gets no rights. */}}
{{- define "watchpost.credentialGroups" -}}
{{- $groups := (.Files.Get "files/resources.yaml" | fromYaml).credentialGroups -}}
{{- range .Capabilities.APIVersions -}}
{{- if hasSuffix "/Secret" . }}{{ $groups = append $groups (splitList "/" . | first) }}{{ end -}}
{{- end -}}
{{- concat $groups (.Values.rbac.excludeGroups | default list) | toJson -}}
{{- end -}}

{{/* As JSON: those of them that the cluster has, for the watch's exclude. Where the user gives the rights, the rights decide. */}}
{{- define "watchpost.excludedGroups" -}}
{{- $excluded := list -}}
{{- if (.Values.rbac | default dict).create -}}
{{- $granted := list -}}
{{- range .Values.rbac.extraRules | default list }}{{ $granted = concat $granted (.apiGroups | default list) }}{{ end -}}
{{- $withheld := include "watchpost.credentialGroups" . | fromJsonArray -}}
{{- range include "watchpost.groups" . | fromJsonArray -}}
{{- if and (has . $withheld) (not (has . $granted)) (not (has "*" $granted)) }}{{ $excluded = append $excluded . }}{{ end -}}
{{- end -}}
{{- end -}}
{{- toJson $excluded -}}
{{- end -}}

{{/*
As JSON: the rules for a watch of "*". RBAC cannot take anything out of a wildcard, so a group is granted whole only if the set
leaves out none of its kinds by default. With get, a wildcard would open subresources too, such as a proxy or a console.
*/}}
{{- define "watchpost.rulesOfAll" -}}
{{- $known := .chart.Files.Get "files/resources.yaml" | fromYaml -}}
{{- $named := dict "" $known.core "coordination.k8s.io" (list "leasecandidates") "events.k8s.io" list "extensions" list -}}
{{- range $kind := $known.optional -}}
{{- range $.watch.include | default list -}}
{{- if regexMatch $kind.names (trim . | lower) -}}
{{- $_ := set $named $kind.group (append (get $named $kind.group) $kind.plural) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- $groups := include "watchpost.groups" .chart | fromJsonArray -}}
{{- range include "watchpost.credentialGroups" .chart | fromJsonArray }}{{ $groups = without $groups . }}{{ end -}}
{{- range .watch.exclude | default list -}}
{{- $name := trim . | lower -}}
{{- if hasPrefix "*." $name -}}
{{- $_ := set $named (trimPrefix "*." $name) list -}}
{{- else -}}
{{- $_ := set $named "" (without (get $named "") $name) -}}
{{- end -}}
{{- end -}}
{{- $rules := list -}}
{{- range $group, $plurals := $named -}}
{{- $groups = without $groups $group -}}
{{- if $plurals -}}
{{- $rules = append $rules (dict "apiGroups" (list $group) "resources" (uniq $plurals) "verbs" (list "get" "list" "watch")) -}}
{{- end -}}
{{- end -}}
{{- if $groups -}}
{{- $rules = append $rules (dict "apiGroups" $groups "resources" (list "*") "verbs" (list "list" "watch")) -}}
{{- end -}}
{{- toJson $rules -}}
{{- end -}}

{{/* As JSON: the rules for one watch, from the chart, the watch and its name. */}}
{{- define "watchpost.rules" -}}
{{- $known := .chart.Files.Get "files/resources.yaml" | fromYaml -}}
{{- $resource := .watch.resource | trim | lower -}}
{{- $plural := splitList "." $resource | first -}}
{{- $group := regexReplaceAll "^v[0-9]+[a-z0-9]*(\\.|$)" (splitList "." $resource | rest | join ".") "" -}}
{{- $isKnown := contains "." $group -}}
{{- range $each, $plurals := set $known.common "" (concat $known.core (list "events" "secrets")) -}}
{{- if and (has $plural $plurals) (has $group (list "" $each)) -}}
{{- $group = $each -}}
{{- $isKnown = true -}}
{{- end -}}
{{- end -}}
{{- if eq $resource "*" -}}
{{- include "watchpost.rulesOfAll" . -}}
{{- else if and (eq $plural "*") $group -}}
{{- list (dict "apiGroups" (list $group) "resources" (list "*") "verbs" (list "list" "watch")) | toJson -}}
{{- else if $isKnown -}}
{{- list (dict "apiGroups" (list $group) "resources" (list $plural) "verbs" (list "get" "list" "watch")) | toJson -}}
{{- else if .chart.Values.rbac.extraRules -}}
[]
{{- else -}}
{{- fail (printf "watches.%s: the chart cannot tell which rights %q needs. Write its plural and group, as in deployments.apps, or give them in rbac.extraRules." .name $resource) -}}
{{- end -}}
{{- end -}}
