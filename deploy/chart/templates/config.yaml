{{- $cluster := merge (include "watchpost.sections" . | fromJson) ((.Values.cluster).settings | default dict) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "watchpost.metadata" . | nindent 2 }}
data:
  watchpost.yaml: |
    {{- dict "clusters" (dict (include "watchpost.cluster" .) $cluster) | toYaml | nindent 4 }}
