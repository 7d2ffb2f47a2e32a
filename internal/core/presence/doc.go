// Package presence defines what is observed of players: connections, player sessions and the times that a world was awake.
// None of it is a seat, and a connection and a player session are linked but never merged.
package presence
