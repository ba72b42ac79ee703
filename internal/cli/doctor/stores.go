package doctor

import (
	"context"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/config"
)

// ownStores applies the rules of a start. A part that does not answer is left to its own check.
func ownStores(ctx context.Context, cfg config.Config) []Finding {
	const part = "stores"
	stores, err := app.ExamineStores(ctx, cfg)
	switch {
	case err != nil:
		return nil
	case stores.Stop != nil:
		return []Finding{{part, Failed, stores.Stop.Summary() + ": " + stores.Stop.Finding, stores.Stop.Cure}}
	case stores.Unread != nil:
		return warning(part, "it is not known whose the payloads are: "+stores.Unread.Error(), "")
	case stores.Database.ID == "":
		return fine(part, "the store will get its id at the next start")
	}
	return fine(part, "the database, the payloads and the data folder agree on the store %s", stores.Database.ID)
}
