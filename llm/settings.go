package llm

import "fmt"

// Settings is the [llm] table of the config, with its defaults filled in.
// Every limit but the budget must be positive.
type Settings struct {
	// Provider is "anthropic", "openai", or empty to go by the environment.
	Provider  string
	Model     string
	BaseURL   string
	APIKeyCmd string

	MaxAgentIterations   int
	MaxCommandsPerBatch  int
	CommandTimeoutSecs   int
	PlanTimeoutSecs      int
	MaxOutputBytes       int
	MaxConversationTurns int
	MaxTerminalLines     int
	RequestTimeoutSecs   int
	MaxTokens            int
	TokenBudget          int // zero is none
}

func (s Settings) checkLimits() error {
	// Far below where a number of seconds or a buffer's size would overflow.
	const most = 1 << 30
	for _, limit := range []struct {
		key   string
		value int
	}{
		{"max_agent_iterations", s.MaxAgentIterations},
		{"max_commands_per_batch", s.MaxCommandsPerBatch},
		{"command_timeout_secs", s.CommandTimeoutSecs},
		{"plan_timeout_secs", s.PlanTimeoutSecs},
		{"max_output_bytes", s.MaxOutputBytes},
		{"max_conversation_turns", s.MaxConversationTurns},
		{"max_terminal_lines", s.MaxTerminalLines},
		{"request_timeout_secs", s.RequestTimeoutSecs},
		{"max_tokens", s.MaxTokens},
	} {
		if limit.value < 1 || limit.value > most {
			return fmt.Errorf("llm.%s is %d; it must be from 1 to %d", limit.key, limit.value, most)
		}
	}
	return nil
}
