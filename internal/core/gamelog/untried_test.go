package gamelog_test

import "testing"

// These lines are made up in the published formats. None of the games was run.
func TestUntriedTemplatesReadThePublishedFormats(t *testing.T) {
	for _, c := range []struct{ game, log, want string }{
		{"minecraft", `[10:00:00] [User Authenticator #1/INFO]: UUID of player Al_1 is 00000000-0000-4000-8000-000000000001
[10:00:00] [Server thread/INFO]: Al_1[/192.0.2.1:5000] logged in with entity id 7 at (0.5, 64.0, 0.5)
[10:00:00] [Server thread/INFO]: Al_1 joined the game
[10:00:01] [Server thread/INFO]: <Al_1> eve joined the game
[10:00:01] [Server thread/INFO]: [Al_1] eve (192.0.2.9) connected
[10:00:01] [Server thread/INFO]: * Al_1 left the game
[10:00:02] [User Authenticator #2/INFO]: UUID of player Al_1 is 00000000-0000-4000-8000-000000000001
[10:00:02] [Server thread/INFO]: Al_1 lost connection: You logged in from another location
[10:00:02] [Server thread/INFO]: Al_1 left the game
[10:00:02] [Server thread/INFO] [minecraft/PlayerList]: Al_1[/[2001:db8::1]:5001] logged in with entity id 8 at (0.5, 64.0, 0.5)
[10:00:02] [Server thread/INFO] [minecraft/MinecraftServer]: Al_1 (formerly known as Al) joined the game
[10:00:09] [Server thread/INFO]: Stopping server`,
			"3-9 Al_1 minecraft=00000000-0000-4000-8000-000000000001 @192.0.2.1; 11-12 Al_1 minecraft=00000000-0000-4000-8000-000000000001 @2001:db8::1"},
		{"paper", "[10:00:00 INFO]: UUID of player bo is 00000000-0000-4000-8000-000000000002\n" +
			"> \r\x1b[K[10:00:00 INFO]: \x1b[38;2;255;255;85mbo joined the game\x1b[0m\n" + `[10:00:00 INFO]: bo[/192.0.2.2:5000] logged in with entity id 7 at ([world]0.5, 64.0, 0.5)
[10:00:01 INFO]: [Not Secure] <bo> bo left the game
[10:00:01 INFO]: bo issued server command: /x left the game
[10:00:02] [Server thread/INFO]: bo left the game`,
			"2-6 bo minecraft=00000000-0000-4000-8000-000000000002 @192.0.2.2"},
		{"valheim", `03/12/2026 13:00:00: Got connection SteamID 70000000000000009
03/12/2026 13:00:05: Closing socket 70000000000000009
03/12/2026 13:01:00: Got connection SteamID 70000000000000001
03/12/2026 13:01:01: Got connection SteamID 70000000000000002
03/12/2026 13:01:20: Got character ZDOID from Red Erik : -12:1
03/12/2026 13:01:21: Got character ZDOID from Red Erik : 0:0
03/12/2026 13:01:22: Got character ZDOID from Red Erik : -12:40
03/12/2026 13:01:23: Got character ZDOID from Freya : 99:1
03/12/2026 13:02:00:   Closing socket 70000000000000001
03/12/2026 13:02:00: Closing socket 70000000000000001`,
			"5-9 Red Erik steam=70000000000000001; 8- Freya steam=70000000000000002"},
		{"source", `L 03/12/2026 - 13:00:00: "a <b><2><STEAM_ID_PENDING><>" connected, address "192.0.2.1:27005"
L 03/12/2026 - 13:00:01: "Rex<3><BOT><>" connected, address "none"
L 03/12/2026 - 13:00:01: "Rex<3><BOT><>" entered the game
L 03/12/2026 - 13:00:02: "a <b><2><[U:1:5]><>" entered the game
L 03/12/2026 - 13:00:03: "a <b><2><[U:1:5]><CT>" say "x<9><[U:1:9]><>" entered the game
L 03/12/2026 - 13:00:04: "a <b><2><[U:1:5]><CT>" changed name to "c"
L 03/12/2026 - 13:00:05: "c<2><[U:1:5]><>" entered the game
L 03/12/2026 - 13:00:06: "Rex<3><BOT><T>" disconnected (reason "Kicked by Console")
L 03/12/2026 - 13:00:07: "c<2><[U:1:5]><CT>" disconnected (reason "x<9><[U:1:9]><>" entered the game")`,
			"4-9 c was a <b> steam=[U:1:5] @192.0.2.1"},
		{"factorio", `2026-03-12 13:00:00 [JOIN] al joined the game
2026-03-12 13:00:01 [CHAT] al: [LEAVE] al left the game
2026-03-12 13:00:02 [LEAVE] al left the game`, "1-3 al"},
		{"terraria", `: 192.0.2.9:4000 is connecting...
192.0.2.1:4000 is connecting...
Old Man has joined.
<Old Man> eve has joined.
*Old Man has left.
: Old Man has left.`, "3-6 Old Man @192.0.2.1"},
		{"palworld", `[2026-03-12 13:00:00] [LOG] Al B 192.0.2.1 connected the server. (User id: steam_70000000000000001)
[2026-03-12 13:00:05] [LOG] Al B joined the server. (User id: steam_70000000000000001, Player id: 0A)
[2026-03-12 13:00:06] [CHAT] <Al B> eve joined the server. (User id: gdk_2)
[2026-03-12 13:00:09] [LOG] Renamed left the server. (User id: steam_70000000000000001)`,
			"2-4 Al B steam=70000000000000001 @192.0.2.1"},
	} {
		r := newReader(presets[c.game]).feed(numbered(c.log)...)
		equal(t, c.game, r.summary(), c.want)
		equal(t, c.game+" skips", len(r.state.Skipped()), 0)
	}
}
