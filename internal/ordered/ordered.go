// Package ordered runs tasks in parallel and delivers their results in task order.
package ordered

import (
	"cmp"
	"context"
	"errors"
	"sync"
)

// pipeDepth rides out a consumer that works in bursts, as a Parquet writer does.
const pipeDepth = 12

// maxHeld is how many results a task may pile up before it waits for its turn.
const maxHeld = 4

var (
	errPanicked = errors.New("a task panicked")
	errStopped  = errors.New("the consumer stopped")
)

// Pool limits how many goroutines work at once, however deeply calls to
// [Stream] nest. The goroutine that makes the pool counts as one of them.
type Pool struct{ busy chan struct{} }

// NewPool returns a pool of the given number of workers, at least 1.
func NewPool(workers int) *Pool {
	p := &Pool{busy: make(chan struct{}, workers)}
	p.acquire()
	return p
}

func (p *Pool) acquire() { p.busy <- struct{}{} }
func (p *Pool) release() { <-p.busy }

func (p *Pool) tryAcquire() bool {
	select {
	case p.busy <- struct{}{}:
		return true
	default:
		return false
	}
}

// Lookahead returns how many tasks of one stream can be under way or waiting for their turn.
func Lookahead(workers int) int { return 4 * workers }

// Stream runs task(0) to task(n-1) and passes what they emit to commit: one
// call at a time, in task order. Tasks run only a bounded distance ahead of
// commit, so memory does not grow with n. The first error stops the rest.
//
// The caller works too, and is joined by whichever workers are free, so tasks
// and commit may call Stream themselves.
func Stream[T any](ctx context.Context, pool *Pool, n int, task func(i int, emit func(T) error) error, commit func(T) error) error {
	if err := ctx.Err(); err != nil || n == 0 {
		return err
	}
	if n == 1 {
		return task(0, commit)
	}
	s := &stream[T]{pool: pool, n: n, task: task, commit: commit, slots: make([]slot[T], min(n, Lookahead(cap(pool.busy))))}
	s.changed.L = &s.mu
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.work(ctx); !s.stopped(); s.work(ctx) {
		s.idleUntil(func() bool { return s.stopped() || s.hasRoom() })
	}
	s.idleUntil(func() bool { return s.helpers == 0 })
	return s.err
}

// Map is [Stream] for tasks with one result each.
func Map[T any](ctx context.Context, pool *Pool, n int, task func(i int) (T, error), commit func(T) error) error {
	return Stream(ctx, pool, n, func(i int, emit func(T) error) error {
		result, err := task(i)
		if err != nil {
			return err
		}
		return emit(result)
	}, commit)
}

// Each is [Stream] for tasks with no result.
func Each(ctx context.Context, pool *Pool, n int, task func(i int) error) error {
	return Stream(ctx, pool, n, func(i int, _ func(struct{}) error) error { return task(i) }, nil)
}

type slot[T any] struct {
	results []T
	done    bool
}

// stream's methods expect mu to be held, and drop it around anything slow.
type stream[T any] struct {
	pool   *Pool
	n      int
	task   func(int, func(T) error) error
	commit func(T) error

	mu         sync.Mutex
	changed    sync.Cond
	slots      []slot[T] // a ring of the tasks from head to next
	head, next int
	helpers    int
	committing bool
	err        error
}

func (s *stream[T]) stopped() bool { return s.err != nil || s.next == s.n }
func (s *stream[T]) hasRoom() bool { return s.next-s.head < len(s.slots) }

// unlocked runs the caller's code and keeps its error. If that panics, the other workers stop too.
func (s *stream[T]) unlocked(call func() error) {
	err := errPanicked
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		s.err = cmp.Or(s.err, err)
		s.changed.Broadcast()
	}()
	err = call()
}

// work runs tasks until none may start.
func (s *stream[T]) work(ctx context.Context) {
	for !s.stopped() && s.hasRoom() {
		i := s.next
		s.next++
		if !s.stopped() && s.hasRoom() && s.pool.tryAcquire() {
			s.helpers++
			go s.help(ctx)
		}
		own := &s.slots[i%len(s.slots)]
		s.unlocked(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return s.task(i, func(result T) error { return s.emit(own, result) })
		})
		own.done = true
		s.drain()
	}
}

func (s *stream[T]) help(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.work(ctx)
	s.helpers--
	s.pool.release()
	s.changed.Broadcast()
}

func (s *stream[T]) emit(own *slot[T], result T) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	own.results = append(own.results, result)
	s.drain()
	s.idleUntil(func() bool { return s.err != nil || len(own.results) < maxHeld })
	return s.err
}

// drain commits the results whose turn has come, unless another worker is doing so.
func (s *stream[T]) drain() {
	if s.committing {
		return
	}
	s.committing = true
	defer func() { s.committing = false }()
	for s.err == nil && s.head < s.next {
		first := &s.slots[s.head%len(s.slots)]
		switch {
		case len(first.results) > 0:
			result := first.results[0]
			first.results = first.results[1:]
			s.unlocked(func() error { return s.commit(result) })
		case first.done:
			*first = slot[T]{}
			s.head++
			s.changed.Broadcast()
		default:
			return
		}
	}
}

// idleUntil lends this worker's place to others while it waits.
func (s *stream[T]) idleUntil(ready func() bool) {
	if ready() {
		return
	}
	s.pool.release()
	for !ready() {
		s.changed.Wait()
	}
	s.mu.Unlock()
	s.pool.acquire()
	s.mu.Lock()
}

// Pipe passes what produce emits to consume, in order. If a worker is free, the two run side by side.
func Pipe[T any](pool *Pool, produce func(emit func(T) error) error, consume func(T) error) error {
	if !pool.tryAcquire() {
		return produce(consume)
	}
	items, stopped := make(chan T, pipeDepth), make(chan struct{})
	var produced error
	go func() {
		defer close(items)
		defer pool.release()
		produced = produce(func(item T) error {
			select {
			case items <- item:
				return nil
			case <-stopped:
				return errStopped
			}
		})
	}()
	var consumed error
	for item := range items {
		if consumed == nil {
			if consumed = consume(item); consumed != nil {
				close(stopped)
			}
		}
	}
	return cmp.Or(consumed, produced)
}
