// Package dgcnn labels lidar points with a dynamic graph convolutional network, and trains such networks.
//
// A Model holds the weights together with the classes and every preprocessing setting, so it needs no options to be
// used rightly. Bundled returns the one that ships with Polder, Load reads a file and Train makes a new one.
// A Predictor runs a model on points in memory; package classify does so from file to file.
package dgcnn

import (
	"errors"
	"fmt"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/prepare"
	"github.com/polder/polder/metrics"
)

// Config is all that a model needs besides its weights.
type Config struct {
	Classes     metrics.Classes   `json:"classes"`
	Preparation cloud.Preparation `json:"preparation"`
	Network     csrc.Architecture `json:"network"`
}

// SetClasses changes the classes, and the network's outputs with them.
func (c *Config) SetClasses(classes metrics.Classes) {
	c.Classes, c.Network.Classes = classes, len(classes)
}

// Validate reports a part that is out of range or does not fit the others.
func (c Config) Validate() error {
	for _, part := range []interface{ Validate() error }{c.Classes, c.Preparation, c.Network} {
		if err := part.Validate(); err != nil {
			return err
		}
	}
	n := c.Network
	features, firstCoordinate := prepare.Features(c.Preparation)
	switch {
	case n.Classes != len(c.Classes):
		return fmt.Errorf("the network has %d outputs for %d classes", n.Classes, len(c.Classes))
	case n.Features != features || n.GraphFirst != firstCoordinate || n.GraphDims != 3:
		return fmt.Errorf("the %s inputs need a network with %d features and its first graph in the 3 from index %d",
			c.Preparation.Inputs, features, firstCoordinate)
	case !c.hasPointHead():
		return nil
	case c.Preparation.Inputs != cloud.LocalInputs:
		return errors.New("a point head needs the local inputs")
	case n.QueryFeatures != prepare.QueryFeatures || n.QueryNeighbours != prepare.QueryNeighbours:
		return fmt.Errorf("a point head needs %d query features and %d query neighbours", prepare.QueryFeatures, prepare.QueryNeighbours)
	}
	return nil
}

// hasPointHead tells whether the network scores original points. Otherwise each takes its nearest thinned one's.
func (c Config) hasPointHead() bool { return len(c.Network.PointHead) > 0 }
