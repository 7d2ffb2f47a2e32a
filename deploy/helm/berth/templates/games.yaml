{{- if .Values.agent.enabled }}
{{- $labels := include "berth.labels" (list . "games") }}
{{- if .Values.games.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "berth.gamesNamespace" . }}
  labels: {{ $labels }}
---
{{- end }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}-occupied
  namespace: {{ include "berth.gamesNamespace" . }}
  labels: {{ $labels }}
spec:
  # More than there can be, so that none may go. Pods without a controller allow no other form of budget.
  minAvailable: 1000000
  selector:
    matchLabels: {berth/node: {{ include "berth.node" . | quote }}, berth/occupied: "true"}
{{- end }}
