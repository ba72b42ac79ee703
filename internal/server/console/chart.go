package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/admin"
)

// The plot's place in the picture, in pixels. Across, it is laid out in percent,
// so that the bars follow the window's width and the letters do not.
const (
	plotTop    = 20.0
	plotHeight = 140.0
	// leastHeight keeps one UNKNOWN in sight among thousands of successes.
	leastHeight = 2.0
	tickEvery   = 15
)

// outcomes are stacked in this order, from the bottom.
var outcomes = []struct {
	label string
	tone  tone
	count func(admin.Interval) int
}{
	{"Approved", good, func(i admin.Interval) int { return i.Outcomes.Approved }},
	{"Executed, not known if approved", unsure, func(i admin.Interval) int { return i.Outcomes.Executed }},
	{"Declined", declined, func(i admin.Interval) int { return i.Outcomes.Declined }},
	{"Cancelled, never ran", plain, func(i admin.Interval) int { return i.Outcomes.Cancelled }},
	{"Reversed", undone, func(i admin.Interval) int { return i.Outcomes.Reversed }},
	{"In progress", busy, func(i admin.Interval) int { return i.InProgress }},
	{"Failed", bad, func(i admin.Interval) int { return i.Failed }},
	{"Unknown", warn, func(i admin.Interval) int { return i.Unknown }},
}

// chart is traffic as stacked bars.
type chart struct {
	Total  int
	Step   float64
	Capped bool
	Legend []series
	Bars   []bar
	Levels []level
	Ticks  []tick
}

type series struct {
	Label string
	Tone  tone
	Total int
}

type bar struct {
	X, Width, Title string
	Segments        []segment
}

type segment struct {
	Tone      tone
	Y, Height float64
}

type level struct {
	Y     float64
	Count int
}

type tick struct{ X, Label string }

func chartOf(traffic admin.Traffic) chart {
	c := chart{Step: traffic.StepSeconds, Capped: traffic.Capped, Legend: make([]series, len(outcomes))}
	highest := 0
	for _, interval := range traffic.Intervals {
		sum := 0
		for i, outcome := range outcomes {
			c.Legend[i] = series{outcome.label, outcome.tone, c.Legend[i].Total + outcome.count(interval)}
			sum += outcome.count(interval)
		}
		highest, c.Total = max(highest, sum), c.Total+sum
	}
	// Most hubs have no target that reverses.
	c.Legend = slices.DeleteFunc(c.Legend, func(s series) bool { return s.Tone == undone && s.Total == 0 })
	top := roundUp(highest)
	c.Levels = []level{{plotTop, top}, {plotTop + plotHeight/2, top / 2}, {plotTop + plotHeight, 0}}
	slot := 100 / float64(len(traffic.Intervals))
	for i, interval := range traffic.Intervals {
		left, start := float64(i)*slot, interval.Start.UTC().Format("15:04")
		if i%tickEvery == tickEvery/2 {
			c.Ticks = append(c.Ticks, tick{percent(left + slot/2), start})
		}
		if segments, words := stack(interval, top); len(segments) > 0 {
			c.Bars = append(c.Bars, bar{percent(left + slot*0.15), percent(slot * 0.7), start + " UTC: " + words, segments})
		}
	}
	return c
}

func stack(interval admin.Interval, top int) (segments []segment, words string) {
	var counts []string
	y := plotTop + plotHeight
	for _, outcome := range outcomes {
		if count := outcome.count(interval); count > 0 {
			height := max(plotHeight*float64(count)/float64(top), leastHeight)
			y -= height
			segments = append(segments, segment{outcome.tone, y, height})
			counts = append(counts, number(count)+" "+strings.ToLower(outcome.label))
		}
	}
	return segments, strings.Join(counts, "; ")
}

// roundUp returns a round number, at least n, whose half is whole too.
func roundUp(n int) int {
	for scale := 1; ; scale *= 10 {
		for _, step := range []int{2, 4, 6, 8, 10} {
			if step*scale >= n {
				return step * scale
			}
		}
	}
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", share) }
