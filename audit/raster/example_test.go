package raster_test

import (
	"fmt"
	"log"
	"os"

	"github.com/polder/polder/audit/raster"
)

func Example() {
	out, err := os.CreateTemp("", "dsm*.tif")
	if err != nil {
		log.Fatal(err)
	}
	defer os.Remove(out.Name())
	defer out.Close()
	grid := raster.Grid{Width: 100, Height: 100, Left: 85000, Top: 447000, PixelWidth: 0.5, PixelHeight: 0.5}
	err = raster.Write(out, raster.Layout{Grid: grid, Bands: 1, EPSG: 28992}, func(tile *raster.Image) error {
		tile.Bands[0][0] = 7.5
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}

	dsm, err := raster.Open(out.Name())
	if err != nil {
		log.Fatal(err)
	}
	defer dsm.Close()
	heights, err := dsm.Read(dsm.Window(85000, 446999, 85001, 447000))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dsm.CRS.EPSG, heights.Bands[0])
	// Output: 28992 [7.5 NaN NaN NaN]
}
