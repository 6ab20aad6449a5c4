{{- if not (include "watchpost.claim" .) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "watchpost.metadata" . | nindent 2 }}
  annotations:
    # The history outlasts "helm uninstall".
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with include "watchpost.text" .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ include "watchpost.text" .Values.persistence.size | quote }} }
{{- end }}
