{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent }}
{{- $labels := include "berth.labels" (list . "agent") }}
{{- if not (or .Values.control.enabled $agent.join) }}
{{- fail "without control in this release, set agent.join to control's URL" }}
{{- end }}
# The games' SDKs dial this, and so find each successor of the agent's pod.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-agent
  namespace: {{ .Release.Namespace }}
  labels: {{ $labels }}
spec:
  selector: {{ $labels }}
  publishNotReadyAddresses: true
  ports: [{name: https, port: 7701, targetPort: https}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-agent
  namespace: {{ .Release.Namespace }}
  labels: {{ $labels }}
data:
  pod-spec.yaml: {{ toYaml .Values.games.podSpec | quote }}
---
# A StatefulSet never runs two at once, and gives each successor the volume that makes it the same node.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-agent
  namespace: {{ .Release.Namespace }}
  labels: {{ $labels }}
spec:
  replicas: 1
  podManagementPolicy: Parallel
  serviceName: {{ .Release.Name }}-agent
  selector: {matchLabels: {{ $labels }}}
  template:
    metadata:
      labels: {{ $labels }}
      annotations: {berth/pod-spec: {{ toYaml .Values.games.podSpec | sha256sum | quote }}}
    spec:
      {{- include "berth.pod" . | nindent 6 }}
      serviceAccountName: {{ .Release.Name }}-agent
      containers:
        - name: agent
          {{- include "berth.container" . | nindent 10 }}
          args:
            - agent
            - --data=/data/berth
            - {{ printf "--join=%s" ($agent.join | default (printf "https://%s:7700" (include "berth.controlHost" .))) | quote }}
            - --token-file=/join/token
            {{- if not $agent.publicCA }}
            - --ca-file=/join/ca.pem
            {{- end }}
            - --runtime=kubernetes
            - --name={{ include "berth.node" . }}
            - --region={{ $agent.region }}
            - --namespace={{ include "berth.gamesNamespace" . }}
            - --sdk-address={{ .Release.Name }}-agent.{{ .Release.Namespace }}.svc:7701
            - --pod-spec=/config/pod-spec.yaml
            - --ports={{ $agent.ports }}
            - --max-servers={{ int $agent.maxServers }}
            {{- range $agent.args }}
            - {{ quote . }}
            {{- end }}
          ports: [{name: https, containerPort: 7701}]
          readinessProbe: {tcpSocket: {port: https}, periodSeconds: 2}
          resources: {{ toJson $agent.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: join, mountPath: /join, readOnly: true}
            - {name: config, mountPath: /config, readOnly: true}
            {{- range $i, $name := $agent.secrets }}
            - {name: secret-{{ $i }}, mountPath: /secrets/{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: join, secret: {secretName: {{ include "berth.joinSecret" . }}}}
        - {name: config, configMap: {name: {{ .Release.Name }}-agent}}
        {{- range $i, $name := $agent.secrets }}
        - {name: secret-{{ $i }}, secret: {secretName: {{ quote $name }}}}
        {{- end }}
  {{- include "berth.claim" $agent.storage | nindent 2 }}
{{- end }}
