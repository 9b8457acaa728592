package page_test

import (
	"image/color"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

// everyPart has each kind of figure, and markup wherever a user may put text.
const everyPart = `description: </p><script>document.title = "ran"</script>
vars: {a: "</text><img src=x>", b: "</title></svg><b>"}
sweep: {note: ["<i>1", "<i>2"], size: [100KiB, 200KiB], seed: [1, 2, 3]}
topology: {star: [$a, $b]}
steps:
  - {id: bulk, do: rmpp, from: $a, to: $b, size: $size, retries: 7}
  - {id: flow, do: stream, from: $a, to: $b, size: 4KiB, count: 200}
faults: [{id: noise, do: drop, match: {rmpp.type: data}, rate: 1%}]
expect: [{count: {event: drop, node: $a}, is: 0}]`

func TestChromiumDrawsThePageWithNoNetwork(t *testing.T) {
	t.Parallel()
	chromium, dir := testenv.Program(t, "chromium", "chromium"), t.TempDir()
	html, _ := pageOf(t, everyPart)
	path, picture := filepath.Join(dir, "page.html"), filepath.Join(dir, "page.png")
	require.NoError(t, os.WriteFile(path, []byte(html), 0o600))
	// Its sandbox does not start as root, which CI may be.
	browser := exec.CommandContext(t.Context(), chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
		"--user-data-dir="+filepath.Join(dir, "profile"), "--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--enable-logging=stderr", "--window-size=1100,6000", "--screenshot="+picture, "--dump-dom", "file://"+path)
	var log strings.Builder
	browser.Stderr, browser.Env = &log, append(os.Environ(), "HOME="+dir)
	dom := string(must(browser.Output()))

	assert.NotContains(t, log.String(), "CONSOLE", "it reports there a malformed picture, and whatever the page tries to load")
	assert.Equal(t, []string{"sweep", "segments", "close-up", "latency", "tail", "sequence", "topology"}, figuresOf(dom))
	assert.Contains(t, dom, "<title>s: failed</title>")
	assert.NotRegexp(t, `<(script|img|b|i|link|iframe)\b`, dom)
	assert.Contains(t, textsOf(dom, "sequence"), "&lt;/text&gt;&lt;img src=x&gt;")
	assert.Contains(t, textsOf(dom, "topology"), "&lt;/title&gt;&lt;/svg&gt;&lt;b&gt;")
	assert.Contains(t, textsOf(dom, "sweep"), "&lt;i&gt;1")

	file := must(os.Open(picture))
	defer func() { require.NoError(t, file.Close()) }()
	screen, pixels := must(png.Decode(file)), make(map[color.Color]int)
	for y := range screen.Bounds().Dy() {
		for x := range screen.Bounds().Dx() {
			pixels[color.RGBAModel.Convert(screen.At(x, y))]++
		}
	}
	for what, c := range map[string]color.RGBA{
		"segments": {0x00, 0x72, 0xb2, 0xff}, "drops": {0xd5, 0x5e, 0x00, 0xff}, "ACKs": {0x00, 0x9e, 0x73, 0xff}, "time-outs": {0xcc, 0x79, 0xa7, 0xff},
	} {
		assert.Greater(t, pixels[c], 30, "the color of %s", what)
	}
}
