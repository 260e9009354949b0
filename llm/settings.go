package llm

// Settings is the [llm] table of the config, with its defaults filled in.
// Every limit must be positive.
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
}
