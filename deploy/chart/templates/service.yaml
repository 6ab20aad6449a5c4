apiVersion: v1
kind: Service
metadata:
  {{- include "watchpost.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "watchpost.selector" . | nindent 4 }}
  ports:
    - { name: http, port: {{ include "watchpost.text" .Values.service.port }}, targetPort: http }
