apiVersion: v2
name: berth
description: Hosts multiplayer game servers as pods, with warm pools, sessions, seats and matchmaking
version: 0.1.0
kubeVersion: ">=1.27.0-0"
