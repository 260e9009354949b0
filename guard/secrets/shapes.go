package secrets

import (
	"strings"
	"sync"
)

// shape is a vendor's token format: a prefix, then at least min bytes of body.
// Lengths are minimums, because vendors lengthen their tokens.
type shape struct {
	prefix string
	body   *charset
	min    int
	kind   string
	// weak marks a prefix that ordinary names have too. The body must then
	// have an unbroken part that no name would.
	weak bool
}

// minTokenLen is the least that a prefix and its body add up to.
const minTokenLen = 15

// shapes has the longer of two prefixes first.
var shapes = [...]shape{
	{"sk-ant-", &urlSafe, 16, "anthropic_key", false},
	{"sk-proj-", &urlSafe, 16, "openai_key", false},
	{"sk-svcacct-", &urlSafe, 16, "openai_key", false},
	{"sk-admin-", &urlSafe, 32, "openai_key", true},
	{"sk-or-v1-", &alnum, 32, "openrouter_key", false},
	{"sk-", &urlSafe, 16, "api_key", true},
	{"pk-", &urlSafe, 16, "api_key", true},
	{"gsk_", &alnum, 40, "groq_key", false},
	{"xai-", &alnum, 40, "xai_key", false},
	{"pplx-", &alnum, 40, "perplexity_key", false},
	{"hf_", &alnum, 30, "huggingface_token", false},
	{"r8_", &alnum, 36, "replicate_token", false},
	{"nvapi-", &urlSafe, 40, "nvidia_key", false},
	{"lsv2_", &identifier, 32, "langsmith_key", true},

	{"ghp_", &alnum, 20, "github_token", false},
	{"gho_", &alnum, 20, "github_token", false},
	{"ghu_", &alnum, 20, "github_token", false},
	{"ghs_", &dotted, 20, "github_token", true},
	{"ghr_", &alnum, 20, "github_token", false},
	{"github_pat_", &identifier, 22, "github_token", true},
	{"glpat-", &dotted, 20, "gitlab_token", false},
	{"gldt-", &dotted, 20, "gitlab_token", false},
	{"glrt-", &dotted, 20, "gitlab_token", false},
	{"glcbt-", &dotted, 20, "gitlab_token", false},
	{"glptt-", &dotted, 20, "gitlab_token", false},
	{"gloas-", &dotted, 20, "gitlab_token", false},
	{"glft-", &dotted, 20, "gitlab_token", false},
	{"glagent-", &dotted, 20, "gitlab_token", false},
	{"ATATT3", &padded, 40, "atlassian_token", false},
	{"ATCTT3", &padded, 40, "atlassian_token", false},
	{"ATBB", &alnum, 28, "atlassian_token", true},

	{"npm_", &alnum, 20, "npm_token", true},
	{"pypi-Ag", &urlSafe, 40, "pypi_token", false},
	{"rubygems_", &hexDigit, 48, "rubygems_token", false},
	{"dckr_pat_", &urlSafe, 20, "docker_token", false},
	{"dckr_oat_", &urlSafe, 20, "docker_token", false},
	{"AKCp", &alnum, 60, "artifactory_token", false},

	{"AKIA", &upperAlnum, 16, "aws_key", false},
	{"ASIA", &upperAlnum, 16, "aws_key", false},
	{"ABSK", &padded, 100, "aws_key", false},
	{"bedrock-api-key-", &padded, 40, "aws_key", true},
	{"AIza", &urlSafe, 35, "google_key", false},
	{"ya29.", &dotted, 20, "google_token", false},
	{"GOCSPX-", &urlSafe, 20, "google_token", false},
	{"LTAI", &alnum, 20, "alibaba_key", true},
	{"dop_v1_", &hexDigit, 64, "digitalocean_token", false},
	{"doo_v1_", &hexDigit, 64, "digitalocean_token", false},
	{"dor_v1_", &hexDigit, 64, "digitalocean_token", false},
	{"dapi", &hexDigit, 32, "databricks_token", false},
	{"HRKU-", &urlSafe, 32, "heroku_key", false},
	{"nfp_", &alnum, 36, "netlify_token", false},
	{"sbp_", &hexDigit, 40, "supabase_token", false},
	{"sb_secret_", &urlSafe, 20, "supabase_token", true},
	{"pscale_", &dotted, 36, "planetscale_token", true},
	{"pul-", &hexDigit, 40, "pulumi_token", false},
	{"tskey-", &urlSafe, 20, "tailscale_key", true},

	{"hvs.", &urlSafe, 24, "vault_token", true},
	{"hvb.", &urlSafe, 24, "vault_token", true},
	{"dp.pt.", &alnum, 40, "doppler_token", false},
	{"dp.st.", &dotted, 40, "doppler_token", false},
	{"ops_eyJ", &padded, 40, "onepassword_token", false},
	{"AGE-SECRET-KEY-", &urlSafe, 40, kindPrivateKey, false},

	{"xoxb-", &urlSafe, 10, "slack_token", false},
	{"xoxp-", &urlSafe, 10, "slack_token", false},
	{"xoxa-", &urlSafe, 10, "slack_token", false},
	{"xoxr-", &urlSafe, 10, "slack_token", false},
	{"xoxs-", &urlSafe, 10, "slack_token", false},
	{"xoxc-", &urlSafe, 10, "slack_token", false},
	{"xoxe-", &urlSafe, 10, "slack_token", false},
	{"xapp-1-", &urlSafe, 20, "slack_token", false},
	{"hooks.slack.com/services/", &anyBase64, 32, "slack_webhook", false},
	{"discord.com/api/webhooks/", &anyBase64, 60, "discord_webhook", false},
	{"sk_live_", &alnum, 16, "stripe_key", false},
	{"sk_test_", &alnum, 16, "stripe_key", false},
	{"rk_live_", &alnum, 16, "stripe_key", false},
	{"rk_test_", &alnum, 16, "stripe_key", false},
	{"whsec_", &padded, 24, "webhook_secret", true},
	{"shpat_", &hexDigit, 32, "shopify_token", false},
	{"shpca_", &hexDigit, 32, "shopify_token", false},
	{"shppa_", &hexDigit, 32, "shopify_token", false},
	{"shpss_", &hexDigit, 32, "shopify_token", false},
	{"sq0atp-", &urlSafe, 22, "square_token", false},
	{"sq0csp-", &urlSafe, 40, "square_token", false},
	{"SG.", &dotted, 60, "sendgrid_key", true},
	{"lin_api_", &alnum, 40, "linear_key", false},
	{"ntn_", &alnum, 40, "notion_token", false},
	{"PMAK-", &urlSafe, 50, "postman_key", false},
	{"glsa_", &identifier, 40, "grafana_token", false},
	{"glc_eyJ", &padded, 32, "grafana_token", false},
	{"sntrys_", &padded, 40, "sentry_token", false},
	{"sntryu_", &hexDigit, 64, "sentry_token", false},
	{"NRAK-", &upperAlnum, 27, "newrelic_key", false},

	{"eyJ", &dotted, 17, "jwt", true},
}

// shapeIndex has a bit for the first two bytes of each prefix.
var shapeIndex struct {
	once   sync.Once
	second [256]charset
}

func indexShapes() {
	for i := range shapes {
		first, second := shapes[i].prefix[0], shapes[i].prefix[1]
		shapeIndex.second[first][second>>6] |= 1 << (second & 63)
	}
}

// tokens looks for a shape wherever a word starts within text[start:end].
func (s *scanner) tokens(start, end int) {
	shapeIndex.once.Do(indexShapes)
	text := s.text
	for i := max(start, s.tokenEnd); i+minTokenLen <= end; i++ {
		if !shapeIndex.second[text[i]].has(text[i+1]) || !startsWord(text, i) {
			continue
		}
		for j := range shapes {
			if n := shapes[j].match(text[i:]); n > 0 {
				s.add(i, i+n, shapes[j].kind)
				s.tokenEnd = i + n
				i += n - 1
				break
			}
		}
	}
}

// match returns the length of the token that text begins with, or zero.
func (sh *shape) match(text string) int {
	if text[0] != sh.prefix[0] || !strings.HasPrefix(text, sh.prefix) {
		return 0
	}
	// Judging only the head bounds the cost of a failure.
	n := len(sh.prefix)
	head := strings.TrimRight(text[n:sh.body.skip(text[:min(len(text), n+max(sh.min+1, 48))], n)], ".")
	if len(head) < sh.min || sh.weak && !hasOpaquePart(head) {
		return 0
	}
	return len(strings.TrimRight(text[:sh.body.skip(text, n)], "."))
}

// hasOpaquePart tells a token's body from words joined by dashes or capitals.
func hasOpaquePart(body string) bool {
	for i := 0; i < len(body); i++ {
		end := alnum.skip(body, i)
		if part := body[i:end]; len(part) >= 20 || len(part) >= 12 && digit.count(part) > 0 {
			return true
		}
		i = end
	}
	return looksRandom(body)
}
