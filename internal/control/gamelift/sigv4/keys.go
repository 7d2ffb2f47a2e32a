package sigv4

import (
	"strings"
	"sync"
)

// maxKeys bounds the cache. A full one is emptied.
const maxKeys = 1024

// keys saves four of a call's five HMACs. Only a signature that was right adds to it.
var keys = keyCache{derived: map[keyName][]byte{}}

type keyName struct{ secret, scope string }

type keyCache struct {
	mu      sync.RWMutex
	derived map[keyName][]byte
}

// derive returns the signing key of a scope, and whether the cache had it.
func (c *keyCache) derive(secret, scope string) (key []byte, known bool) {
	c.mu.RLock()
	key, known = c.derived[keyName{secret, scope}]
	c.mu.RUnlock()
	if !known {
		key = []byte("AWS4" + secret)
		for part := range strings.SplitSeq(scope, "/") {
			key = sign(key, []byte(part))
		}
	}
	return key, known
}

func (c *keyCache) keep(secret, scope string, key []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.derived) >= maxKeys {
		clear(c.derived)
	}
	c.derived[keyName{secret, strings.Clone(scope)}] = key
}
