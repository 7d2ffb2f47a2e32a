{{- define "berth.node" -}}
{{ .Values.agent.name | default (printf "%s-%s" .Release.Name .Release.Namespace | trunc 63 | trimSuffix "-") }}
{{- end }}

{{- define "berth.gamesNamespace" -}}
{{ .Values.games.namespace | default (printf "%s-games" .Release.Name) }}
{{- end }}

{{- define "berth.joinSecret" -}}
{{ .Values.agent.joinSecret | default (printf "%s-join" .Release.Name) }}
{{- end }}

{{- define "berth.controlHost" -}}
{{ .Release.Name }}-control.{{ .Release.Namespace }}.svc
{{- end }}

{{/* The labels of a role, given the root and the role's name. */}}
{{- define "berth.labels" -}}
{app.kubernetes.io/name: berth, app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}, app.kubernetes.io/component: {{ last . }}}
{{- end }}

{{/* What the pods of both roles have in common, and then their containers. */}}
{{- define "berth.pod" -}}
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "berth.container" -}}
image: {{ required "set image to Berth's image, built from deploy/Dockerfile" .Values.image | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
startupProbe: {tcpSocket: {port: https}, periodSeconds: 1, failureThreshold: 600}
livenessProbe: {tcpSocket: {port: https}, failureThreshold: 6}
{{- end }}

{{/* The claim of a role, given its storage values. */}}
{{- define "berth.claim" -}}
volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: {{ .size | quote }}}}
      {{- with .className }}
      storageClassName: {{ quote . }}
      {{- end }}
{{- end }}
