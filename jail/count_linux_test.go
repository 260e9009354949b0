package jail

import "testing"

func TestTheCulpritIsWhatGrows(t *testing.T) {
	for name, c := range map[string]struct{ culprit, spared trend }{
		"a runaway beside a larger server":      {trend{40, 30, 5}, trend{70, 70, 70}},
		"beside a server that grows a little":   {trend{40, 30, 5}, trend{71, 70, 69}},
		"beside a server that has just started": {trend{40, 30, 5}, trend{70, 70, 1}},
		"beside a small new command":            {trend{99, 95, 60}, trend{2, 0, 0}},
	} {
		culprit, spared := &Account{serial: 1}, &Account{serial: 2}
		culprit.trends[Memory], spared.trends[Memory] = c.culprit, c.spared
		if (census{of: map[*Account][]process{culprit: nil, spared: nil}}).culprit(Memory) != culprit {
			t.Errorf("%s: the other was picked", name)
		}
	}
}
