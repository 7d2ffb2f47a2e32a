// Package bench measures the built binary through its public API, with authentication and durability on.
// Each benchmark also measures a peer in the same run, and reports the ratio. They need Linux.
//
//	go run ./bench/report
package bench
