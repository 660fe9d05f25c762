package s3server

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// client uses no proxy, and keeps no connection that a restart would break.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

// Buckets returns the names of all buckets, sorted.
func (s *Server) Buckets(ctx context.Context) ([]string, error) {
	var list struct {
		Names []string `xml:"Buckets>Bucket>Name"`
	}
	body, err := send(ctx, s.admin, http.MethodGet, s.Endpoint()+"/", nil)
	if err == nil {
		err = xml.Unmarshal(body, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list buckets: %w", err)
	}
	slices.Sort(list.Names)
	return list.Names, nil
}

// Objects returns the keys of all objects in a bucket, sorted.
func (s *Server) Objects(ctx context.Context, bucket string) ([]string, error) {
	var keys []string
	query := url.Values{"list-type": {"2"}}
	for {
		var page struct {
			Keys []string `xml:"Contents>Key"`
			Next string   `xml:"NextContinuationToken"`
		}
		body, err := send(ctx, s.admin, http.MethodGet, s.Endpoint()+"/"+url.PathEscape(bucket)+"?"+query.Encode(), nil)
		if err == nil {
			err = xml.Unmarshal(body, &page)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot list bucket %q: %w", bucket, err)
		}
		keys = append(keys, page.Keys...)
		if page.Next == "" {
			slices.Sort(keys)
			return keys, nil
		}
		query.Set("continuation-token", page.Next)
	}
}

// SetPolicy gives a bucket a policy, in JSON.
func (s *Server) SetPolicy(ctx context.Context, bucket, policy string) error {
	if _, err := send(ctx, s.admin, http.MethodPut, s.Endpoint()+"/"+url.PathEscape(bucket)+"?policy", []byte(policy)); err != nil {
		return fmt.Errorf("cannot set the policy of bucket %q: %w", bucket, err)
	}
	return nil
}

// Head returns the headers of an object, which tell of its encryption and its class.
func (s *Server) Head(ctx context.Context, bucket, key string) (http.Header, error) {
	header, _, err := exchange(ctx, s.admin, http.MethodHead, s.Endpoint()+"/"+url.PathEscape(bucket)+"/"+key, nil)
	return header, err
}

func (s *Server) ensureBucket(ctx context.Context, bucket string) error {
	existing, err := s.Buckets(ctx)
	if err != nil || slices.Contains(existing, bucket) {
		return err
	}
	if _, err := send(ctx, s.admin, http.MethodPut, s.Endpoint()+"/"+url.PathEscape(bucket), nil); err != nil {
		return fmt.Errorf("cannot create bucket %q: %w", bucket, err)
	}
	return nil
}

func send(ctx context.Context, key Key, method, address string, body []byte) ([]byte, error) {
	_, answer, err := exchange(ctx, key, method, address, body)
	return answer, err
}

func exchange(ctx context.Context, key Key, method, address string, body []byte) (http.Header, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(body))
	req.Header.Set("X-Amz-Content-Sha256", digest)
	credentials := aws.Credentials{AccessKeyID: key.Access, SecretAccessKey: key.Secret}
	if err := signer.NewSigner().SignHTTP(ctx, credentials, req, digest, "s3", Region, time.Now()); err != nil {
		return nil, nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s", resp.Status, answer)
	}
	return resp.Header, answer, err
}
