package cards

import (
	"context"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/MicahParks/jwkset"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
)

// KeysPath is where the server publishes the key that signs its cards.
const KeysPath = "/.well-known/jwks.json"

// Signer signs cards.
type Signer struct {
	// Keys is the public key as a JWK set.
	Keys *Document

	key crypto.Signer
	id  string
}

// NewSigner returns a signer for an ECDSA, Ed25519 or RSA key.
func NewSigner(key crypto.Signer) (*Signer, error) {
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return nil, fmt.Errorf("the card key must be ECDSA, Ed25519 or RSA: %w", err)
	}
	digest := sha256.Sum256(der)
	s := &Signer{key: key, id: base64.RawURLEncoding.EncodeToString(digest[:16])}
	public, err := jwkset.NewJWKFromKey(key.Public(), jwkset.JWKOptions{
		Metadata: jwkset.JWKMetadataOptions{KID: s.id, USE: jwkset.UseSig},
	})
	if err != nil {
		return nil, fmt.Errorf("the card key cannot be published: %w", err)
	}
	s.Keys, err = newDocument(jwkset.JWKSMarshal{Keys: []jwkset.JWKMarshal{public.Marshal()}})
	return s, err
}

// sign returns a signature for each form of a card.
func (s *Signer) sign(ctx context.Context, base string, forms ...any) (signatures []a2a.AgentCardSignature, err error) {
	signer, err := a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: s.key, KeyID: s.id, JWKSURL: base + KeysPath})
	if err != nil {
		return nil, err
	}
	for _, form := range forms {
		raw, err := json.Marshal(form)
		if err != nil {
			return nil, err
		}
		signature, err := signer.Sign(ctx, raw)
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, *signature)
	}
	return signatures, nil
}
