# Sourced. Names the programs that .ci/install installs for the tests, and tells the tests where they are.
debian_packages=(teeworlds-server openttd openttd-opengfx minetest-server minetest openarena-server awscli postgresql iproute2 nftables systemd gcc chromium curl jq)
cluster_packages=(kubernetes-server=1.34.3 kubernetes-helm=4.2.0 etcd=3.4.16)
node_packages=(playwright-core@1.64.1 flying-squid@1.12.0 minecraft-protocol@1.68.0 gamedig@5.3.3 socket.io-client@2.5.0 @aws-sdk/client-gamelift@3.1188.0)

cluster_dir="${XDG_CACHE_HOME:-$HOME/.cache}/berth-tools/cluster-$(echo "${cluster_packages[*]}" | cksum | cut -d' ' -f1)"
node_dir="${XDG_CACHE_HOME:-$HOME/.cache}/berth-tools/node-$(echo "${node_packages[*]}" | cksum | cut -d' ' -f1)"
export PATH="$cluster_dir/bin:$PATH" BERTH_TEST_NODE_MODULES="$node_dir/node_modules"
