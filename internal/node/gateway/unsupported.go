//go:build !linux

package gateway

import (
	"context"
	"errors"
	"net/netip"
)

func supported() error { return errors.New("worlds need a Linux node") }

// Run fails: the gateway needs Linux.
func Run(context.Context, string) error { return supported() }

// CheckPort fails: the gateway needs Linux.
func CheckPort(netip.Addr, Port) error { return supported() }
