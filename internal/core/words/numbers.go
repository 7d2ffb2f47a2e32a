package words

import (
	"math"
	"strconv"
)

// Roughly keeps three digits, and all those before the point.
func Roughly(number float64) string {
	if number < 100 {
		number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 3, 64), 64)
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return strconv.FormatFloat(math.Round(number), 'f', -1, 64)
}
