{{- if .Values.control.enabled }}
{{- $control := .Values.control }}
{{- $labels := include "berth.labels" (list . "control") }}
{{- if and (gt (int $control.replicas) 1) (not $control.storeSecret) }}
{{- fail "several replicas of control need PostgreSQL: set control.storeSecret" }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-control
  namespace: {{ .Release.Namespace }}
  labels: {{ $labels }}
spec:
  type: {{ $control.serviceType }}
  selector: {{ $labels }}
  ports: [{name: https, port: 7700, targetPort: https}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-control
  namespace: {{ .Release.Namespace }}
  labels: {{ $labels }}
spec:
  replicas: {{ $control.replicas }}
  podManagementPolicy: Parallel
  serviceName: {{ .Release.Name }}-control
  selector: {matchLabels: {{ $labels }}}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      {{- include "berth.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {{ $labels }}}}
      containers:
        - name: control
          {{- include "berth.container" . | nindent 10 }}
          args:
            - control
            - --data=/data/berth
            - --listen=:7700
            {{- if $control.tlsSecret }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            {{- else }}
            - --tls
            {{- range prepend $control.tlsNames (include "berth.controlHost" .) }}
            - {{ printf "--tls-name=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- if $control.storeSecret }}
            - --advertise=https://$(POD_IP):7700
            {{- end }}
            {{- range $control.args }}
            - {{ quote . }}
            {{- end }}
          {{- with $control.storeSecret }}
          env:
            - {name: BERTH_STORE, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          {{- end }}
          ports: [{name: https, containerPort: 7700}]
          readinessProbe: {httpGet: {scheme: HTTPS, port: https, path: /readyz}, periodSeconds: 2}
          resources: {{ toJson $control.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- if $control.tlsSecret }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- with $control.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if $control.storeSecret }}
        - {name: data, emptyDir: {}}
        {{- end }}
  {{- if not $control.storeSecret }}
  {{- include "berth.claim" $control.storage | nindent 2 }}
  {{- end }}
{{- if gt (int $control.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}-control
  namespace: {{ .Release.Namespace }}
  labels: {{ $labels }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {{ $labels }}}
{{- end }}
{{- end }}
