package ordered_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"kernlens/internal/ordered"
)

func TestNestedStreamsCommitInOrderWithinThePool(t *testing.T) {
	const outer, inner = 60, 25
	for _, workers := range []int{1, 2, 3, 16} {
		pool := ordered.NewPool(workers)
		var working atomic.Int64
		next := 0
		err := ordered.Stream(t.Context(), pool, outer, func(i int, emit func(int) error) error {
			return ordered.Map(t.Context(), pool, inner, func(j int) (int, error) {
				if n := working.Add(1); n > int64(workers) {
					t.Errorf("%d tasks at once in a pool of %d", n, workers)
				}
				for range i * j % 7 {
					runtime.Gosched()
				}
				working.Add(-1)
				return i*inner + j, nil
			}, emit)
		}, func(got int) error {
			if got != next {
				t.Errorf("result %d came in place %d", got, next)
			}
			next++
			return nil
		})
		if err != nil || next != outer*inner {
			t.Errorf("%d workers: %d results, error %v", workers, next, err)
		}
	}
}

func TestAllWorkersJoinANestedStream(t *testing.T) {
	const workers = 4
	pool := ordered.NewPool(workers)
	var together sync.WaitGroup
	together.Add(workers)
	err := ordered.Each(t.Context(), pool, 1, func(int) error {
		return ordered.Each(t.Context(), pool, workers, func(int) error {
			together.Done()
			together.Wait()
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestASlowTaskBoundsHowFarOthersRun(t *testing.T) {
	var emitted atomic.Int64
	var whileWaiting int64
	err := ordered.Stream(t.Context(), ordered.NewPool(4), 100, func(i int, emit func(int) error) error {
		if i == 0 {
			for range 100_000 {
				runtime.Gosched()
			}
			whileWaiting = emitted.Load()
		}
		for range 100 {
			emitted.Add(1)
			if err := emit(i); err != nil {
				return err
			}
		}
		return nil
	}, func(int) error { return nil })
	if err != nil || whileWaiting > 64 {
		t.Errorf("%d results piled up; error %v", whileWaiting, err)
	}
}

func TestFailureAndCancellationStopTheRest(t *testing.T) {
	failure := errors.New("failure")
	for _, want := range []error{failure, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		var started atomic.Int64
		err := ordered.Map(ctx, ordered.NewPool(4), 10_000, func(i int) (int, error) {
			started.Add(1)
			return i, nil
		}, func(i int) error {
			if i == 10 && errors.Is(want, failure) {
				return failure
			}
			if i == 10 {
				cancel()
			}
			return nil
		})
		cancel()
		if !errors.Is(err, want) || started.Load() > 100 {
			t.Errorf("error %v after %d tasks, want %v", err, started.Load(), want)
		}
	}
}

func TestPipeKeepsOrderAndStopsItsProducer(t *testing.T) {
	enough := errors.New("enough")
	for _, workers := range []int{1, 2} {
		next := 0
		err := ordered.Pipe(ordered.NewPool(workers), func(emit func(int) error) error {
			for i := 0; ; i++ {
				if err := emit(i); err != nil {
					return err
				}
			}
		}, func(got int) error {
			if next++; got != next-1 || got == 100 {
				return enough
			}
			return nil
		})
		if !errors.Is(err, enough) || next != 101 {
			t.Errorf("%d workers: error %v after %d items", workers, err, next)
		}
	}
}
