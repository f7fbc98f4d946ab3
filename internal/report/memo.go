package report

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"sync"
)

// memo lets one refresh ask a question from several places, or ahead of need, at the cost of one request.
type memo struct{ answers sync.Map }

func once[T any](m *memo, key string, ask func() (T, error)) (T, error) {
	answer, _ := m.answers.LoadOrStore(key, sync.OnceValues(ask))
	return answer.(func() (T, error))()
}

// inParallel bounds the goroutines and git processes; the provider bounds the requests.
func inParallel[T any](limit int, items []T, work func(index int, item T)) {
	var group sync.WaitGroup
	slots := make(chan struct{}, limit)
	for index, item := range items {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			work(index, item)
		})
	}
	group.Wait()
}

// sideBySide is enough to keep the provider's requests in flight at their limit.
const sideBySide = 16

// fingerprint changes when the values' JSON does.
func fingerprint(values ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(values)
	return hex.EncodeToString(sum.Sum(nil)[:12])
}
