package flexmatch

// Op is what one node of an expression does.
type Op string

// The operations of an expression: first those that start one, then the functions.
const (
	OpLiteral Op = "literal"
	// OpTeams is teams[...], OpPlayers its .players, and the next two are read from each of those players.
	OpTeams     Op = "teams"
	OpPlayers   Op = "players"
	OpPlayerID  Op = "playerId"
	OpAttribute Op = "attributes"

	OpMin             Op = "min"
	OpMax             Op = "max"
	OpAvg             Op = "avg"
	OpMedian          Op = "median"
	OpSum             Op = "sum"
	OpStddev          Op = "stddev"
	OpCount           Op = "count"
	OpFlatten         Op = "flatten"
	OpSetIntersection Op = "set_intersection"
)

// Shape is the type of an expression's value: Depth levels of lists around items of one type.
// A string list is one item, so the string_list attribute of all teams has a depth of 2.
type Shape struct {
	// Item is Number, String or StringList, or Missing for teams and players, which can only be counted.
	Item  Type
	Depth int
}

// Expr is a property expression whose types have been checked, or a literal.
type Expr struct {
	Op    Op
	Shape Shape
	// Text is the expression as it was written.
	Text string

	// Literal has the type that its rule needs.
	Literal Value
	// Teams holds the indexes of the teams of a path. With a depth of 2 the path gives a list for each, and with 1 there is one team.
	// OpTeams has a depth of 1 whatever their number.
	Teams []int
	// Attribute is the index of the attribute of OpAttribute.
	Attribute int
	// Argument is what a function takes.
	Argument *Expr
}
