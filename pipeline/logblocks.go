package pipeline

import (
	"context"
	"errors"
	"math"
	"sync"

	"kernlens/internal/ordered"
	"kernlens/internal/textfile"
	"kernlens/readers/offloadlog"
)

// blockBytes is small enough to stay in a core's cache from reading to parsing.
const blockBytes = 512 << 10

type blockParser struct {
	offloadlog.Parser
	buffer [blockBytes]byte
}

var (
	blockParsers = sync.Pool{New: func() any { return new(blockParser) }}
	errLastBlock = errors.New("the text has ended")
)

// parseBlocks parses a log on every free worker, and passes on its parts in order. Workers take turns to read.
func parseBlocks(pool *ordered.Pool, lines *textfile.Lines, commit func(offloadlog.Part) error) error {
	type result struct {
		offloadlog.Part
		last bool
	}
	turn, next, ended := sync.NewCond(new(sync.Mutex)), 0, false
	// A cancelled run ends the text.
	err := ordered.Map(context.Background(), pool, math.MaxInt, func(i int) (result, error) {
		parser := blockParsers.Get().(*blockParser)
		defer blockParsers.Put(parser)
		block := textfile.Block{Last: true}
		turn.L.Lock()
		for next != i {
			turn.Wait()
		}
		if !ended {
			block = lines.NextBlock(parser.buffer[:], offloadlog.Keep)
		}
		next, ended = i+1, block.Last
		turn.L.Unlock()
		turn.Broadcast()
		return result{parser.Parse(block), block.Last}, nil
	}, func(r result) error {
		if err := commit(r.Part); err != nil || !r.last {
			return err
		}
		return errLastBlock
	})
	if errors.Is(err, errLastBlock) {
		return nil
	}
	return err
}
