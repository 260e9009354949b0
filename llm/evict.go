package llm

import "github.com/unixagent/ua/llm/internal/chat"

// evict keeps the last limit turns whole, and as many before them without their
// results, so that the model still knows what it has tried.
func evict(turns []chat.Turn, limit int) []chat.Turn {
	if len(turns) <= limit {
		return turns
	}
	turns = turns[max(len(turns)-2*limit, 0):]
	for i := range turns {
		// Anthropic rejects thinking once anything before it has changed.
		turns[i].Signed = nil
	}
	for _, turn := range turns[:len(turns)-limit] {
		for i := range turn.Calls {
			turn.Calls[i].Result = remark("this old result was removed to save space")
		}
	}
	return turns
}
