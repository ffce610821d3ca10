package archive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// List returns an archive's campaigns by date. If some records are damaged, it returns the others and [ErrDamaged].
func List(archivePath string, observer Observer) ([]Campaign, error) {
	a, err := open(archivePath)
	if err != nil {
		return nil, err
	}
	names, gone, err := a.contents()
	if err != nil {
		return nil, err
	}
	campaigns, report := []Campaign{}, &reporter{to: observer}
	a.checkMarker(report)
	for _, name := range gone {
		report.damage(a.goneCampaign(name))
	}
	for _, name := range names {
		c, err := a.campaign(name)
		if err != nil {
			return nil, err
		}
		switch record, err := c.record(); {
		case errors.Is(err, errUnknownVersion):
			return nil, err
		case err != nil:
			report.damage(c.damage(recordName, err))
		default:
			campaigns = append(campaigns, record.Campaign)
		}
	}
	slices.SortFunc(campaigns, func(a, b Campaign) int { return cmp.Or(a.Date.Compare(b.Date), strings.Compare(a.Name, b.Name)) })
	if report.found > 0 {
		return campaigns, fmt.Errorf("%w; verify it to learn more", ErrDamaged)
	}
	return campaigns, nil
}
