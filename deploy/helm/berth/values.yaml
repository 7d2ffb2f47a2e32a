# Berth's own image, built from deploy/Dockerfile. Required.
image: ""
imagePullSecrets: []

control:
  # Set to false for a cluster whose agent joins a control elsewhere.
  enabled: true
  # More than one needs storeSecret.
  replicas: 1
  # A Secret whose key "url" is a postgres:// URL. Without one, control keeps SQLite on a volume.
  storeSecret: ""
  # A kubernetes.io/tls Secret that is valid for RELEASE-control.NAMESPACE.svc. Without one, Berth's own authority issues the certificate.
  tlsSecret: ""
  # Further names for the certificate from Berth's own authority.
  tlsNames: []
  serviceType: ClusterIP
  storage: {size: 10Gi, className: ""}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  # Further flags of "berth control".
  args: []

agent:
  enabled: true
  # The name of the cluster as a Berth node. By default RELEASE-NAMESPACE.
  name: ""
  region: international
  # Control's URL. By default that of this release.
  join: ""
  # The Secret with the keys "token" and "ca.pem". By default RELEASE-join.
  joinSecret: ""
  # Set to true if control's certificate is from a public authority. The Secret then needs no ca.pem.
  publicCA: false
  # The host ports for games. Open them to players on every machine.
  ports: 20000-29999
  maxServers: 1000
  # Secrets to mount at /secrets/NAME, for the "secrets" of games.
  secrets: []
  # It holds the node's identity, its records and the games' logs.
  storage: {size: 20Gi, className: ""}
  resources:
    requests: {cpu: 100m, memory: 64Mi}
  # Further flags of "berth agent".
  args: []

games:
  # The namespace of the games' pods. By default RELEASE-games. Keep nothing else in it: whoever may create pods there can read its Secrets.
  namespace: ""
  createNamespace: true
  # Further fields for each pod's spec, such as nodeSelector, tolerations, affinity or imagePullSecrets.
  podSpec: {}
