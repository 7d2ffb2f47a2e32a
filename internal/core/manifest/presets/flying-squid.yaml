# flying-squid 1.12 from npm, in offline mode. Its own app.js lets its defaults overwrite the settings, hence the launcher.
command: [node, "{{dir}}/start.js"]
ports: {game: tcp}
queries: minecraft
# modules is a node_modules directory. Without it, a global install is used.
defaults: {modules: "", version: 1.16.5, generation: superflat, distance: "3"}
env:
  SQUID_MODULES: "{{option.modules}}"
  SQUID_VERSION: "{{option.version}}"
  SQUID_GENERATION: "{{option.generation}}"
  SQUID_DISTANCE: "{{option.distance}}"
files:
  start.js:
    text: |
      const path = require('path')
      const { env } = process
      const global = path.join(path.dirname(process.execPath), '..', 'lib', 'node_modules')
      const paths = env.SQUID_MODULES ? [env.SQUID_MODULES] : [global, '/usr/local/lib/node_modules']
      const load = name => require(require.resolve(name, { paths }))
      load('flying-squid').createMCServer({
        ...load('flying-squid/config/default-settings.json'),
        host: '{{bind}}', port: {{port.game}}, 'max-players': {{seats}}, 'online-mode': false, logging: false,
        version: env.SQUID_VERSION, 'view-distance': Number(env.SQUID_DISTANCE), worldFolder: 'world',
        generation: { name: env.SQUID_GENERATION, options: { worldHeight: 80 } }
      })
ready:
  # A handshake for protocol 754, and a status request.
  probe: {sendHex: "08 00 f205 0178 63dd 01  01 00", expect: '"version"'}
stop: {console: [stop]}
