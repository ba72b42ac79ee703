package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"io"
	"strings"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// maxLifecycleBytes is ample for S3's limit of 1,000 rules.
const maxLifecycleBytes = 8 << 20

// lifecycle is a bucket's rules. They pass through as XML, because the SDK's
// types drop what they do not know, and a rule that loses a part of its filter
// deletes more than its owner meant.
type lifecycle struct {
	rules          []rule
	transitionSize types.TransitionDefaultMinimumObjectSize
}

// rule is written as its XML; the other fields are read from that.
type rule struct {
	ID     string
	Status string
	XML    string `xml:",innerxml"`
}

// withFilter turns a rule's own <Prefix> into the <Filter> that means the same,
// and changes nothing else. AWS refuses a list that holds rules of both forms.
func withFilter(ruleXML string) string {
	// Skipping each element whole keeps the search to the rule's own children.
	var from, to int64
	for decoder := xml.NewDecoder(strings.NewReader(ruleXML)); ; {
		before := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			break
		}
		element, starts := token.(xml.StartElement)
		if !starts {
			continue
		}
		if decoder.Skip() != nil || element.Name.Local == "Filter" {
			return ruleXML
		}
		if element.Name.Local == "Prefix" {
			from, to = before, decoder.InputOffset()
		}
	}
	if to == 0 {
		return ruleXML
	}
	return ruleXML[:from] + "<Filter>" + ruleXML[from:to] + "</Filter>" + ruleXML[to:]
}

func (s *Store) readLifecycle(ctx context.Context, bucket string) (lifecycle, error) {
	var body []byte
	out, err := s.client.GetBucketLifecycleConfiguration(ctx,
		&awss3.GetBucketLifecycleConfigurationInput{Bucket: &bucket}, keepAnswer(&body))
	if errorCode(err) == "NoSuchLifecycleConfiguration" {
		return lifecycle{}, nil
	}
	if err != nil {
		return lifecycle{}, err
	}
	var document struct {
		Rules []rule `xml:"Rule"`
	}
	err = xml.Unmarshal(body, &document)
	return lifecycle{rules: document.Rules, transitionSize: out.TransitionDefaultMinimumObjectSize}, err
}

func (s *Store) writeLifecycle(ctx context.Context, bucket string, l lifecycle) error {
	var body strings.Builder
	body.WriteString(`<LifecycleConfiguration xmlns="http://s3.amazonaws.com/doc/2006-03-01/">`)
	for _, r := range l.rules {
		body.WriteString("<Rule>" + r.XML + "</Rule>")
	}
	body.WriteString("</LifecycleConfiguration>")
	_, err := s.client.PutBucketLifecycleConfiguration(ctx, &awss3.PutBucketLifecycleConfigurationInput{
		Bucket: &bucket, TransitionDefaultMinimumObjectSize: l.transitionSize,
	}, sendXML(body.String()))
	return err
}

// keepAnswer stores the answer's body before the SDK decodes it.
func keepAnswer(body *[]byte) func(*awss3.Options) {
	keep := middleware.DeserializeMiddlewareFunc("KeepAnswer",
		func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
			out, metadata, err := next.HandleDeserialize(ctx, in)
			if answer, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil {
				defer answer.Body.Close()
				*body, err = io.ReadAll(io.LimitReader(answer.Body, maxLifecycleBytes))
				answer.Body = io.NopCloser(bytes.NewReader(*body))
			}
			return out, metadata, err
		})
	return awss3.WithAPIOptions(func(stack *middleware.Stack) error { return stack.Deserialize.Add(keep, middleware.After) })
}

// sendXML makes body the request's body, with the Content-MD5 that older servers demand.
func sendXML(body string) func(*awss3.Options) {
	replace := middleware.SerializeMiddlewareFunc("SendXML",
		func(ctx context.Context, in middleware.SerializeInput, next middleware.SerializeHandler) (middleware.SerializeOutput, middleware.Metadata, error) {
			request, err := in.Request.(*smithyhttp.Request).SetStream(strings.NewReader(body))
			if err != nil {
				return middleware.SerializeOutput{}, middleware.Metadata{}, err
			}
			digest := md5.Sum([]byte(body))
			request.Header.Set("Content-MD5", base64.StdEncoding.EncodeToString(digest[:]))
			request.Header.Set("Content-Type", "application/xml")
			in.Request = request
			return next.HandleSerialize(ctx, in)
		})
	return awss3.WithAPIOptions(func(stack *middleware.Stack) error { return stack.Serialize.Add(replace, middleware.After) })
}
