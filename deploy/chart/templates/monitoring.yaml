{{- if (.Values.serviceMonitor | default dict).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "watchpost.metadata" . | nindent 2 }}
    {{- range $key, $value := include "watchpost.texts" (list .Values.serviceMonitor.labels) | fromJson }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
spec:
  # The rules know it as job="watchpost".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "watchpost.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      authorization:
        credentials: { name: {{ include "watchpost.secret" . | quote }}, key: {{ include "watchpost.text" .Values.serviceMonitor.tokenKey | quote }} }
{{- end }}
{{- if (.Values.prometheusRule | default dict).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "watchpost.metadata" . | nindent 2 }}
    {{- range $key, $value := include "watchpost.texts" (list .Values.prometheusRule.labels) | fromJson }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
spec:
  {{- .Files.Get "files/rules.yaml" | nindent 2 }}
{{- end }}
