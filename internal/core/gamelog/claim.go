package gamelog

import "cmp"

// claim is what one or more lines say about one player.
type claim struct {
	Slot   string `json:"slot,omitempty"`
	Player Player `json:"player,omitzero"`
	Bot    bool   `json:"bot,omitempty"`
}

func readClaim(found match, namespace string) claim {
	who := claim{Slot: field(found, "slot"), Player: Player{Name: field(found, "name"), ID: field(found, "id"), Address: hostOf(found.group("address"))}}
	if who.Player.ID != "" {
		who.Player.Namespace = cmp.Or(field(found, "namespace"), namespace)
	}
	return who
}

func field(found match, name string) string { return clip(found.group(name), maxFieldBytes) }

// means reports whether both are about one player, by the surest thing that both have: slot, id or name.
func (c claim) means(other claim) bool {
	switch {
	case c.Slot != "" && other.Slot != "":
		return c.Slot == other.Slot
	case c.Player.ID != "" && other.Player.ID != "":
		return c.Player.ID == other.Player.ID && c.Player.Namespace == other.Player.Namespace
	default:
		return c.Player.Name != "" && c.Player.Name == other.Player.Name
	}
}

// isAnother reports whether somebody else has taken the slot or name.
func (c claim) isAnother(other claim) bool {
	return c.Bot != other.Bot || differ(c.Player.ID, other.Player.ID)
}

// contradicts reports whether the claims cannot be about one stay.
func (c claim) contradicts(other claim) bool {
	return c.isAnother(other) || differ(c.Player.Address, other.Player.Address)
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

// over fills what c lacks from an earlier claim.
func (c claim) over(earlier claim) claim {
	return claim{Slot: cmp.Or(c.Slot, earlier.Slot), Bot: c.Bot || earlier.Bot, Player: Player{
		Name:      cmp.Or(c.Player.Name, earlier.Player.Name),
		ID:        cmp.Or(c.Player.ID, earlier.Player.ID),
		Namespace: cmp.Or(c.Player.Namespace, earlier.Player.Namespace),
		Address:   cmp.Or(c.Player.Address, earlier.Player.Address),
	}}
}

// unattached reports whether only the order of lines can tie the claim to a join.
func (c claim) unattached() bool { return c.Slot == "" && c.Player.Name == "" }

// anonymous reports whether the claim has at most an address.
func (c claim) anonymous() bool { return c.unattached() && c.Player.ID == "" }
