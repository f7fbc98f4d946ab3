package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const storageHost = "storage.example.com"

// With no CI_LSP_API_URL, the address comes from the remote. A proxy on the loopback interface plays every host.
func TestAPIAddressThroughAProxy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is read only on Linux")
	}
	for host, api := range map[string]string{
		"github.com":      "api.github.com/repos/",
		"acme.ghe.com":    "api.acme.ghe.com/repos/",
		"git.example.com": "git.example.com/api/v3/repos/",
	} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			r := newRunner(t, []byte("-- app.py --\nimport os\n"))
			var asked atomic.Int64
			r.interceptHTTPS(strings.Split(api, "/")[0], func(request *http.Request) {
				asked.Add(1)
				if address := request.Host + request.URL.Path; !strings.HasPrefix(address, api) && request.Host != storageHost {
					t.Errorf("asked for %s, which is not under %s", address, api)
				}
			})
			err := r.Do(`
fail lint command=flake8
  ./app.py:1:1: F401 'os' imported but unused
git remote set-url origin https://` + host + `/acme/widgets.git
env CI_LSP_API_URL GH_HOST=` + host + ` GH_ENTERPRISE_TOKEN=$TOKEN
check
  {exit: 1, findings: [{rule: F401, origin: log}]}
env SSL_CERT_FILE
check
  {exit: 1, stale: true, problems: [[certificate]]}`)
			if err != nil || asked.Load() == 0 {
				t.Errorf("after %d requests: %v", asked.Load(), err)
			}
		})
	}
}

// interceptHTTPS sets HTTPS_PROXY to a proxy whose every tunnel ends at the loopback GitHub, and SSL_CERT_FILE to its certificate.
func (r *runner) interceptHTTPS(host string, observe func(*http.Request)) {
	origins := map[string]string{host: r.GitHub.URL, storageHost: r.GitHub.StorageURL}
	secure := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			observe(request.In)
			origin, _ := url.Parse(origins[request.In.Host])
			request.SetURL(origin)
			request.SetXForwarded()
			request.Out.Host = request.In.Host
		},
		ModifyResponse: func(response *http.Response) error {
			if rest, ok := strings.CutPrefix(response.Header.Get("Location"), r.GitHub.StorageURL); ok {
				response.Header.Set("Location", "https://"+storageHost+rest)
			}
			return nil
		},
	})
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{r.trustedCertificate(host)}}
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	r.t.Cleanup(secure.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		inner, err := net.Dial("tcp", secure.Listener.Addr().String())
		if err != nil {
			return
		}
		defer inner.Close()
		outer, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer outer.Close()
		_, _ = io.WriteString(outer, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(outer, inner) }()
		_, _ = io.Copy(inner, outer)
	}))
	r.t.Cleanup(proxy.Close)
	r.Env["HTTPS_PROXY"] = proxy.URL
}

func (r *runner) trustedCertificate(host string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		r.t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{host, storageHost}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		r.t.Fatal(err)
	}
	r.Env["SSL_CERT_FILE"] = filepath.Join(r.Work, "proxy.pem")
	if err := os.WriteFile(r.Env["SSL_CERT_FILE"], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}
