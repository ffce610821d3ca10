// Package stats holds the statistics behind compare and history. docs/compare.md describes the methods.
package stats

import (
	"math"
	"slices"
)

// Median returns the median of at least one value, and reorders the values.
func Median(values []float64) float64 {
	half := len(values) / 2
	selectNth(values, half)
	if len(values)%2 == 1 {
		return values[half]
	}
	return (slices.Max(values[:half]) + values[half]) / 2
}

// selectNth moves the value of rank n to index n, with none greater before it. It is Hoare's selection,
// which takes a fifth of the time of sorting a year of runs.
func selectNth(values []float64, n int) {
	for low, high := 0, len(values)-1; low < high; {
		pivot, i, j := values[n], low, high
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		if j < n {
			low = i
		}
		if n < i {
			high = j
		}
	}
}

// Spread estimates a standard deviation from the median absolute deviation, which outliers do not move. It overwrites the values.
func Spread(values []float64) float64 {
	const normalScale = 1.4826
	centre := Median(values)
	for i, v := range values {
		values[i] = math.Abs(v - centre)
	}
	return normalScale * Median(values)
}

// MedianInterval returns the narrowest pair of order statistics that holds the true median with
// at least 95% confidence. Fewer than six values have none.
func MedianInterval(sorted []float64) (low, high float64, ok bool) {
	// The values below the median are binomial, and each tail may hold 2.5%.
	n, tail, outside := len(sorted), 0.0, -1
	for logTerm := -float64(n) * math.Ln2; ; {
		if tail += math.Exp(logTerm); tail > 0.025 {
			break
		}
		outside++
		logTerm += math.Log(float64(n-outside) / float64(outside+1))
	}
	if outside < 0 {
		return 0, 0, false
	}
	return sorted[outside], sorted[n-1-outside], true
}
