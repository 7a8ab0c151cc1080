package agents

import "peon/internal/config"

// Setup says where to register which binary.
type Setup struct {
	Paths       config.Paths
	Binary      string   // the absolute path that hooks run
	Project     string   // a project's folder, to register there alone; empty for the whole user
	Only        []string // agents' names; empty for every agent that is present
	ExtraEvents []string // more events to register wherever an agent has them, such as those with a sound folder
	DryRun      bool
}

// A Result says what was done for one agent, or would be in a dry run.
type Result struct {
	Agent            string
	Files            []string // the files that hold, or held, the registration
	Changed          bool
	Notes            []string // what the user should know or do
	Err              error
	ReplacedPeonPing bool // Install took peon-ping's hooks out, or Uninstall put them back
}

// A Status says how things stand with one agent.
type Status struct {
	Agent               string
	Present, Registered bool
	Trust               string // "trusted" or "untrusted", for an agent that has such a step
	Binary              string // the path that is registered
	Problem             string
}
