{{- $ingress := .Values.ingress | default dict -}}
{{- if $ingress.enabled -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "watchpost.metadata" . | nindent 2 }}
  annotations: {{ include "watchpost.texts" (list $ingress.annotations) }}
spec:
  {{- with include "watchpost.text" $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if $ingress.tls }}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      {{- with include "watchpost.text" $ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ include "watchpost.name" . }}, port: { name: http } }
{{- end }}
