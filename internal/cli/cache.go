package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/statedir"
	"github.com/unixagent/ua/internal/supervisor"
)

func cacheCommand() *cli.Command {
	asJSON := switchFlag("json", "print the caches as JSON, one a line")
	return &cli.Command{
		Name:        "cache",
		Usage:       "list and remove the workspaces' caches",
		UsageText:   "ua cache [--json]\nua cache purge [WORKSPACE... | --older-than AGE | --all]",
		Description: "A cache holds a workspace's downloads, build caches, /tmp and scratch.\n\nExample:\n   ua cache purge --older-than 30d",
		Flags:       []cli.Flag{asJSON},
		Action:      listCaches,
		Subcommands: []*cli.Command{{
			Name: "purge", Usage: "remove this workspace's cache, or others",
			UsageText: "ua cache purge [WORKSPACE... | --older-than AGE | --all]", Description: "Example:\n   ua cache purge ~/src/old-project",
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "older-than", Usage: "remove those not used for `AGE`, such as 30d, 2w or 12h"},
				switchFlag("all", "remove every one that no jail is using"), asJSON,
			},
			Action: purgeCaches,
		}},
	}
}

// loadCaches takes the context of `ua cache` itself, which a refusal names.
func loadCaches(c *cli.Context) (*config.Config, []statedir.Info, error) {
	config, err := loadConfig(c)
	if err != nil {
		return nil, nil, err
	}
	caches, err := statedir.List(config.DataDir)
	return config, caches, err
}

func listCaches(c *cli.Context) error {
	if c.NArg() > 0 {
		return fmt.Errorf("unknown argument %q; see `ua cache --help`", c.Args().First())
	}
	_, caches, err := loadCaches(c)
	if err == nil && len(caches) == 0 && !c.Bool("json") {
		tellNone("there is no cache")
	}
	for i := range caches {
		caches[i].Measure()
	}
	return errors.Join(err, printCaches(caches, c.Bool("json"), "LAST USED"))
}

func purgeCaches(c *cli.Context) error {
	config, caches, err := loadCaches(c.Lineage()[1])
	if err != nil {
		return err
	}
	sweeping := c.Bool("all") || c.IsSet("older-than")
	if sweeping && c.NArg() > 0 || c.Bool("all") && c.IsSet("older-than") {
		return errors.New("give only one of workspaces, --older-than and --all; see `ua cache purge --help`")
	}
	if c.IsSet("older-than") {
		caches, err = olderThan(caches, c.String("older-than"))
	} else if !sweeping {
		caches, err = cachesOf(caches, config, c.Args().Slice())
	}
	if err != nil {
		return err
	}
	if sweeping && len(caches) == 0 {
		tellNone("there is no such cache to purge")
	}
	var purged []statedir.Info
	for _, cache := range caches {
		cache.Measure()
		name := cmp.Or(cache.Workspace, cache.Path)
		switch failure := statedir.Purge(cache.Path); {
		case failure == nil:
			purged = append(purged, cache)
		case !errors.Is(failure, statedir.ErrInUse):
			err = errors.Join(err, fmt.Errorf("purging the cache of %s: %w", name, failure))
		case sweeping:
			fmt.Fprintf(os.Stderr, "ua: the cache of %s stays: %v\n", oneLine(name), failure)
		default:
			err = errors.Join(err, fmt.Errorf("refusing to purge the cache of %s: %w; end its shells and agents first, and any jobs that `ua jobs` lists", name, failure))
		}
	}
	return errors.Join(err, printCaches(purged, c.Bool("json") || c.Lineage()[1].Bool("json"), "PURGED, LAST USED"))
}

func olderThan(caches []statedir.Info, text string) ([]statedir.Info, error) {
	age, err := parseAge(text)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(caches, func(cache statedir.Info) bool { return time.Since(cache.LastUsed) < age }), nil
}

// cachesOf returns those of some workspaces, which may be gone, or else the present one's, if it has one.
// Each MCP server in a workspace has one more.
func cachesOf(caches []statedir.Info, c *config.Config, names []string) (chosen []statedir.Info, err error) {
	choose := func(workspace string) (found bool) {
		for _, cache := range caches {
			if cache.Workspace != workspace && cache.Path != statedir.Path(c.DataDir, workspace) && cache.Path != workspace {
				continue
			} else if found = true; !slices.Contains(chosen, cache) {
				chosen = append(chosen, cache)
			}
		}
		return found
	}
	if len(names) == 0 {
		workspace, err := supervisor.Workspace(supervisor.Options{Config: c, Workspace: os.Getenv("UA_WORKSPACE")})
		if err != nil {
			return nil, errors.New("there is no workspace here; name one that `ua cache` lists, or give --older-than or --all")
		} else if !choose(workspace) {
			fmt.Fprintf(os.Stderr, "ua: %s has no cache\n", oneLine(workspace))
		}
	}
	for _, name := range names {
		path, _ := filepath.Abs(name)
		if resolved, err := filepath.EvalSymlinks(path); name == "" || !choose(path) && (err != nil || !choose(resolved)) {
			return nil, fmt.Errorf("%q has no cache; `ua cache` lists the workspaces that do", name)
		}
	}
	return chosen, nil
}

func printCaches(caches []statedir.Info, asJSON bool, heading string) (err error) {
	if asJSON || len(caches) == 0 {
		for _, cache := range caches {
			cache.LastUsed = cache.LastUsed.UTC().Truncate(time.Second)
			err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(cache))
		}
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "SIZE\t%s\tWORKSPACE\n", heading)
	for _, cache := range caches {
		used := cache.LastUsed.Format("2006-01-02 15:04")
		if cache.InUse {
			used = "in use"
		}
		name := oneLine(cmp.Or(cache.Workspace, cache.Path))
		if cache.Workspace != "" && filepath.Base(cache.Path) != datafile.Name(cache.Workspace) {
			name += " (an MCP server's)"
		}
		fmt.Fprintf(table, "%.1f MB\t%s\t%s\n", float64(cache.Bytes)/1e6, used, name)
	}
	return table.Flush()
}
