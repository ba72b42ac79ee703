package portal

import (
	"github.com/dustin/go-humanize/english"

	"github.com/waybill/waybill/internal/lib/filename"
)

// sendLimits are what a clerk is told before sending. The mailbox holds each upload to them anyway.
type sendLimits struct {
	MaxSize    int64
	mediaTypes []string
}

func (c *call) sendLimits() (sendLimits, error) {
	maxSize, err := c.mailbox.MaxBody(c.context())
	return sendLimits{maxSize, c.portal.MediaTypes}, err
}

// TooLarge words the refusal of a file above MaxSize.
func (l sendLimits) TooLarge() string {
	return "It is too large. The most that you can send is " + size(l.MaxSize) + "."
}

// Formats is empty unless the accepted files can be told by their endings.
func (l sendLimits) Formats() string {
	var endings []string
	for _, mediaType := range l.mediaTypes {
		if mediaType == filename.Binary {
			return ""
		}
		if ending := filename.Extension(mediaType); filename.MediaType(ending) == mediaType {
			endings = append(endings, ending)
		}
	}
	if len(endings) == 0 {
		return ""
	}
	return "The name must end in " + english.WordSeries(endings, "or") + "."
}
