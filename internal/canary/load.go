package canary

import (
	"math"
	"time"
)

const (
	// A fit is flat if its slope is under flatSlope. It is first drawn towards a queue's 1, as hard as
	// slopePrior times the variance of y, which is taken to be at least leastNoise.
	flatSlope  = 0.2
	slopePrior = 7
	leastNoise = 0.4
	// A version has shown how it bears the load up to this many standard deviations above its usual one.
	reach = 1.5
	// With this many times the calls, a version may fill a pool of workers that the other never does.
	busier = 1.25
)

// A fit has the sums for a regression of y, the logarithm of a call's duration, on x, that of the calls running as it began.
type fit struct {
	N  float64 `json:"n"`
	X  float64 `json:"x"`
	Y  float64 `json:"y"`
	XX float64 `json:"xx"`
	XY float64 `json:"xy"`
	YY float64 `json:"yy"`
}

func (f *fit) add(run Run) {
	x, y := math.Log(float64(max(run.Running, 1))), math.Log(run.Duration.Seconds())
	f.merge(fit{1, x, y, x * x, x * y, y * y})
}

func (f *fit) merge(g fit) {
	*f = fit{f.N + g.N, f.X + g.X, f.Y + g.Y, f.XX + g.XX, f.XY + g.XY, f.YY + g.YY}
}

// load is the logarithm of the mean number of calls running, if x is normal, and the standard deviation of x.
func (f fit) load() (usual, deviation float64) {
	n := max(f.N, 1)
	variance := max(f.XX-f.X*f.X/n, 0) / n
	return f.X/n + variance/2, math.Sqrt(variance)
}

// slope is 0 if calls do not wait for each other, and 1 if they run one at a time.
// It tends to 1 where the load has varied too little to tell, for the noise in the durations.
func (f fit) slope() float64 {
	if f.N < coldCalls {
		return 1
	}
	xx, xy, yy := f.XX-f.X*f.X/f.N, f.XY-f.X*f.Y/f.N, f.YY-f.Y*f.Y/f.N
	prior := slopePrior * max(yy/f.N, leastNoise)
	return min(max((xy+prior)/(xx+prior), 0), 1)
}

func (f fit) flat() bool { return f.N >= enoughCalls && f.slope() < flatSlope }

// stretch is how many times as long the old version's calls might take at the new one's load.
// The slowest calls are those that meet a peak, so for them the peaks count too.
func (h *Handler) stretch(peaks bool) float64 {
	oldLoad, oldDeviation := h.Old.Load.load()
	newLoad, newDeviation := h.New.Load.load()
	rise := newLoad - oldLoad
	if peaks {
		rise += reach * max(newDeviation-oldDeviation, 0)
	}
	switch {
	case rise <= 0:
		return 1
	case float64(h.New.Calls) > busier*float64(h.Old.Calls) && !h.New.Load.flat():
		return math.Exp(rise)
	case h.Old.Load.flat():
		return 1
	}
	// Beyond the load that the old version has had, all of its workers may be taken.
	known := min(rise, reach*oldDeviation)
	return math.Exp(h.Old.Load.slope()*known + rise - known)
}

// meanOfOld is the mean duration of the old version's successful calls.
func meanOfOld(handlers ...Handler) time.Duration {
	var total time.Duration
	var count int64
	for i := range handlers {
		s := &handlers[i].Old
		total, count = total+s.Cold.Total+s.Warm.Total, count+s.Cold.Count+s.Warm.Count
	}
	return total / time.Duration(max(count, 1))
}
