package starter

// Guide is what a newcomer has to know of a preset.
type Guide struct {
	// Port is the one that the game's clients try by default.
	Port int
	// Needs completes "It needs".
	Needs string
	// Option is one that a requester may want to choose.
	Option string
	// Imported says that the game starts only among files that its user brings, and so only as a world.
	Imported bool
}

// Guides has one for each preset.
var Guides = map[string]Guide{
	"factorio":     {Port: 34197, Needs: "the headless server in /opt/factorio, and a directory with saves/world.zip", Imported: true},
	"flying-squid": {Port: 25565, Needs: `Node, and "npm install -g flying-squid"`, Option: "generation"},
	"minecraft":    {Port: 25565, Needs: "Java, and a directory with server.jar and an eula.txt that accepts Mojang's terms", Imported: true},
	"minetest":     {Port: 30000, Needs: "Debian's minetest-server", Option: "game"},
	"openarena":    {Port: 27960, Needs: "Debian's openarena-server", Option: "map"},
	"openttd":      {Port: 3979, Needs: "Debian's openttd and openttd-opengfx", Option: "name"},
	"palworld":     {Port: 8211, Needs: "a directory with the dedicated server's whole installation", Imported: true},
	"paper":        {Port: 25565, Needs: "Java, and a directory with paper.jar and an eula.txt that accepts Mojang's terms", Imported: true},
	"source":       {Port: 27015, Needs: "a Source dedicated server in /opt/srcds", Option: "map"},
	"teeworlds":    {Port: 8303, Needs: "Debian's teeworlds-server", Option: "map"},
	"terraria":     {Port: 7777, Needs: "the dedicated server in /opt/terraria", Option: "name"},
	"valheim":      {Port: 2456, Needs: "the dedicated server in /opt/valheim, and a firewall that closes the node's --ports", Option: "name"},
}
