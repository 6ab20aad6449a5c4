{{- $cluster := merge (include "watchpost.sections" . | fromJson) (.Values.cluster.settings | default dict) -}}
{{- $config := dict "clusters" (dict (include "watchpost.text" .Values.cluster.name) $cluster) -}}
{{- /* With prune, an empty section would revoke the tokens that were made through the API. */ -}}
{{- if kindIs "map" .Values.tokens -}}
{{- $_ := set $config "tokens" (include "watchpost.section" (list .Values.tokens list) | fromJson) -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "watchpost.metadata" . | nindent 2 }}
data:
  watchpost.yaml: |
    {{- toYaml $config | nindent 4 }}
  {{- if $config.tokens }}
  # The tokens alone, for "watchpost apply", which prints those that it makes.
  tokens.yaml: |
    {{- pick $config "tokens" | toYaml | nindent 4 }}
  {{- end }}
