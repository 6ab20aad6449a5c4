{{- define "watchpost.name" -}}
{{- ternary .Release.Name (printf "%s-watchpost" .Release.Name) (contains "watchpost" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* Text, a whole number or null, as text. Helm reads each number as a float, which would print as 2.0261231e+07. */}}
{{- define "watchpost.text" -}}
{{- if kindIs "string" . -}}
{{- . -}}
{{- else if not (kindIs "invalid" .) -}}
{{- toJson . -}}
{{- end -}}
{{- end -}}

{{/* As JSON, from a list that begins with a map: the map with text in each field, or in those that are named after it. */}}
{{- define "watchpost.texts" -}}
{{- $result := dict -}}
{{- $fields := rest . -}}
{{- range $key, $value := first . | default dict -}}
{{- if kindIs "invalid" $value -}}
{{- else if and $fields (not (has $key $fields)) -}}
{{- $_ := set $result $key $value -}}
{{- else -}}
{{- $_ := set $result $key (include "watchpost.text" $value) -}}
{{- end -}}
{{- end -}}
{{- toJson $result -}}
{{- end -}}

{{/* As JSON: a map less what is null or false, at any depth. Helm 4.2 drops a parent chart's null, but passes on its false. */}}
{{- define "watchpost.present" -}}
{{- $result := dict -}}
{{- range $key, $value := . | default dict -}}
{{- if kindIs "map" $value -}}
{{- $_ := set $result $key (include "watchpost.present" $value | fromJson) -}}
{{- else if not (has (toJson $value) (list "null" "false")) -}}
{{- $_ := set $result $key $value -}}
{{- end -}}
{{- end -}}
{{- toJson $result -}}
{{- end -}}

{{- define "watchpost.secret" -}}
{{- include "watchpost.text" .Values.existingSecret | default .Release.Name -}}
{{- end -}}

{{- define "watchpost.claim" -}}
{{- include "watchpost.text" .Values.persistence.existingClaim -}}
{{- end -}}

{{/* The Ingress's address, unless there is none or env gives another. */}}
{{- define "watchpost.publicUrl" -}}
{{- $ingress := .Values.ingress | default dict -}}
{{- $isWanted := $ingress.enabled -}}
{{- range .Values.env | default list -}}
{{- $isWanted = and $isWanted (ne (toString .name) "WATCHPOST_PUBLIC_URL") -}}
{{- end -}}
{{- if $isWanted -}}
http{{ if $ingress.tls }}s{{ end }}://{{ $ingress.host }}
{{- end -}}
{{- end -}}

{{/* The image gives the user. The volume needs a group, which OpenShift chooses by itself and lets no pod choose. */}}
{{- define "watchpost.podSecurityContext" -}}
{{- $context := .Values.podSecurityContext | default dict | deepCopy -}}
{{- if and (kindIs "map" .Values.podSecurityContext) (not (hasKey $context "fsGroup")) (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) -}}
{{- $_ := set $context "fsGroup" 1000 -}}
{{- end -}}
{{- include "watchpost.present" $context -}}
{{- end -}}

{{- define "watchpost.selector" -}}
app.kubernetes.io/name: watchpost
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "watchpost.metadata" -}}
name: {{ include "watchpost.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "watchpost.selector" . | nindent 2 }}
{{- end -}}
