package cards

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Document is a JSON document that clients may cache.
type Document struct {
	Body     []byte
	etag     string
	modified time.Time
}

// Document returns a card from Complete as one document for all protocol
// versions.
//
// A signed one gains a signature, for the verifiers that check every member
// they receive rather than the card as A2A 1.0 defines it.
func (s *Site) Document(ctx context.Context, card *a2a.AgentCard, base string) (*Document, error) {
	members, err := ForAllVersions(card)
	if err != nil {
		return nil, err
	}
	delete(members, "signatures")
	doc, err := newDocument(members)
	if err != nil || s.Signer == nil {
		return doc, err
	}
	whole, err := s.Signer.sign(ctx, base, members)
	if err != nil {
		return nil, err
	}
	members["signatures"] = slices.Concat(card.Signatures, whole)
	doc.etag = etag(append(doc.Body, s.Signer.id...)) // signatures are random, yet replicas should agree
	doc.Body, err = json.Marshal(members)
	return doc, err
}

func newDocument(value any) (*Document, error) {
	body, err := json.Marshal(value)
	return &Document{Body: body, etag: etag(body), modified: time.Now()}, err
}

func etag(content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf(`W/"%x"`, sum[:16])
}

// ServeHTTP answers plain and conditional requests.
func (d *Document) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "public, max-age=300")
	w.Header().Set("ETag", d.etag)
	http.ServeContent(w, r, "", d.modified, bytes.NewReader(d.Body))
}
