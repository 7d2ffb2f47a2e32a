# From the repository's root: docker build -f deploy/Dockerfile -t berth .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /berth ./cmd/berth

# BusyBox is there to copy the CA and the env file out of a pod.
FROM busybox:1.37
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /berth /bin/berth
RUN mkdir /data && chown 65532:65532 /data
USER 65532:65532
# The default data directory is then /data/berth, where a command in control's container finds its credentials.
ENV XDG_STATE_HOME=/data
ENTRYPOINT ["berth"]
