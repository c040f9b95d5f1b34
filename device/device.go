// Package device chooses where Polder computes: the CPU, or CUDA cards that have passed a check against it and
// whose memory is guarded.
package device

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/gpumem"
)

// Options are settings for CUDA cards. The zero value is the default.
type Options struct {
	MaxGPUMemory int64 // the most bytes to hold on each card, its context included; 0 means what is free
	TF32         bool  // lets matrix products round their inputs to 10 bits
	OneCard      bool  // takes only the first usable card, for work that cannot use more
}

// Choice is the devices that were taken: the CPU, or one or more cards.
type Choice struct {
	Devices []*csrc.Device
	Note    string // one line for the user: what was taken, and why not more
}

// Close closes every device.
func (c Choice) Close() error {
	var errs []error
	for _, d := range c.Devices {
		errs = append(errs, d.Close())
	}
	return errors.Join(errs...)
}

const everyCard = -1

// Choose opens the devices that `spec` names:
//
//	auto    every usable card, or the CPU when there is none; so does ""
//	cpu     the CPU
//	cuda    every usable card; never the CPU
//	cuda:N  card N, as CUDA counts them; never the CPU
func Choose(ctx context.Context, spec string, options Options) (Choice, error) {
	if options.MaxGPUMemory < 0 {
		return Choice{}, errors.New("the GPU memory limit is negative")
	}
	switch name := strings.ToLower(strings.TrimSpace(spec)); name {
	case "cpu":
		return chooseCPU("")
	case "cuda":
		return chooseCards(ctx, everyCard, options)
	case "", "auto":
		choice, err := chooseCards(ctx, everyCard, options)
		if err == nil || ctx.Err() != nil {
			return choice, err
		}
		return chooseCPU("; " + err.Error())
	default:
		number, isCard := strings.CutPrefix(name, "cuda:")
		index, err := strconv.ParseUint(number, 10, 16)
		if !isCard || err != nil {
			return Choice{}, fmt.Errorf("unknown device %q; use auto, cpu, cuda or cuda:N", spec)
		}
		return chooseCards(ctx, int(index), options)
	}
}

func chooseCPU(why string) (Choice, error) {
	cpu, err := csrc.OpenCPU()
	if err != nil {
		return Choice{}, err
	}
	return Choice{[]*csrc.Device{cpu}, "using " + cpu.String() + why}, nil
}

func chooseCards(ctx context.Context, wanted int, options Options) (Choice, error) {
	library, count, err := findCards()
	if err != nil {
		return Choice{}, fmt.Errorf("no GPU: %w", err)
	}
	if wanted >= count {
		return Choice{}, fmt.Errorf("there is no cuda:%d; the last card is cuda:%d", wanted, count-1)
	}
	var choice Choice
	var names, failures []string
	for index := range count {
		if wanted != everyCard && index != wanted || options.OneCard && len(names) > 0 {
			continue
		}
		card, err := openCard(ctx, library, index, options)
		if err != nil {
			failures = append(failures, fmt.Sprintf("cuda:%d is not usable: %v", index, err))
			continue
		}
		choice.Devices, names = append(choice.Devices, card), append(names, card.String())
	}
	if err := ctx.Err(); err != nil {
		return Choice{}, errors.Join(err, choice.Close())
	}
	if len(names) == 0 {
		return Choice{}, errors.New(strings.Join(failures, "; "))
	}
	choice.Note = strings.Join(append([]string{"using " + strings.Join(names, ", ")}, failures...), "; ")
	return choice, nil
}

func openCard(ctx context.Context, library string, index int, options Options) (*csrc.Device, error) {
	card, err := csrc.OpenCUDA(library, index, options.TF32)
	if err != nil {
		return nil, err
	}
	gpumem.Guard(card, options.MaxGPUMemory)
	if err := compareWithCPU(ctx, card); err != nil {
		card.Close()
		return nil, err
	}
	return card, nil
}
