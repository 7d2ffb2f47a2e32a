package match

// Work returns all the work that the pool has counted.
func (p *Pool) Work() int { return p.work }

// EmptyReserve leaves the pool with quick searches only, as after a crowd of hopeless tickets.
func (p *Pool) EmptyReserve() { p.reserve.work = -1 << 50 }
