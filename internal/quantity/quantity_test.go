package quantity

import "testing"

func TestSizes(t *testing.T) {
	for text, want := range map[string]Bytes{"2GiB": 2 << 30, "1.5g": 3 << 29, "512 MB": 512 << 20, "4Ki": 4096} {
		var got, again Bytes
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%s is %d (%v), want %d", text, got, err, want)
		}
		if err := again.Set(got.String()); err != nil || again != want {
			t.Errorf("%s does not read back from %q", text, got)
		}
	}
	for _, text := range []string{"", "2048", "-1G", "1,5G", "99999999999T"} {
		if new(Bytes).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestCounts(t *testing.T) {
	for got, want := range map[string]string{
		Rounded(950): "950", Rounded(999.7): "1 k", Rounded(12345): "12.3 k", Rounded(4.56e9): "4.56 G",
		Grouped(1002003): "1,002,003", Grouped(-1200): "-1,200", Grouped(0): "0",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
